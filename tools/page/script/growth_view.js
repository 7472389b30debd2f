// What grows: over the cycles of a growth check, and over a recording's time.
import { address } from "./address.js";
import { choice, searchBox } from "./controls.js";
import { cycleHistories } from "./cycles.js";
import { element, fill } from "./elements.js";
import { historyCard } from "./history_card.js";
import { courseValues, siteColours } from "./recording.js";
import { stackText } from "./search.js";
import { siteDetail } from "./site_detail.js";
import { trendOf } from "./trend.js";
import { bytesText, changeText, counted, numberText, plural, secondsText } from "./wording.js";

/** @typedef {import("./recording.js").Recording} Recorded */
/** @typedef {{label: string, values: (number | null)[], course?: import("./recording.js").Course}} Measured */
/** @typedef {Measured & Partial<import("./history_card.js").HistoryRow>} Timeline */

/**
 * @param {number} perSecond
 * @param {(value: number) => string} text
 */
function rateText(perSecond, text) {
  const [unit, seconds] = perSecond >= 1 ? ["s", 1] : perSecond >= 1 / 60 ? ["min", 60] : ["h", 3600];
  return `+${text(Number((perSecond * seconds).toPrecision(3)))}/${unit}`;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Recorded} recording
 * @param {Timeline[]} timelines
 * @param {boolean} bytes
 * @returns {import("./history_card.js").Histories}
 */
function timeHistories(id, title, { seconds }, timelines, bytes) {
  const text = bytes ? bytesText : numberText;
  /** @param {number | null} value */
  const figure = (value) => ({ text: value === null ? "unlisted" : text(value), value: value ?? 0 });
  const rows = timelines.map((each, index) => {
    const trend = trendOf(each.values, seconds);
    const [first, last] = [0, seconds.length - 1].map((at) =>
      each.course?.amounts[at].unlisted ? null : each.values[at],
    );
    const change = Number(last) - Number(first);
    const figures = [
      { text: trend.rate ? `grows ${rateText(trend.rate, text)}` : trend.shape, value: trend.rate },
      ...[first, trend.peak, last].map(figure),
      { text: first === null || last === null ? "" : changeText(change, text), value: change },
    ];
    return {
      colour: index < siteColours ? `site-${index}` : "site-other",
      ...each,
      positions: seconds,
      trend,
      figures,
    };
  });
  const headings = ["Trend", "First", "Peak", "Last", "Change"];
  return { id, title, headings, rows, bytes, positionText: secondsText };
}

/**
 * @param {Recorded} recording
 * @param {boolean} withBytes
 * @param {keyof Amount} measure
 * @returns {Timeline[]}
 */
function siteTimelines(recording, withBytes, measure) {
  const courses = [...recording.courses].filter(([, course]) => course.hasBytes === withBytes);
  return courses.map(([id, course]) => {
    const site = /** @type {Site} */ (recording.sites.get(id));
    return {
      label: recording.siteText(id),
      colour: recording.siteColour(id),
      values: courseValues(course, measure),
      course,
      searched: () => `${site.name.toLowerCase()} ${stackText(site.stack)}`,
      choose: () => recording.toggle(id),
      detail: () => recording.site === site && siteDetail(recording, site),
    };
  });
}

/**
 * @param {Recorded} recording
 * @param {keyof Amount} measure
 * @returns {Timeline[]}
 */
function processTimelines({ run, header }, measure) {
  const live = { label: "Live", values: run.map((frame) => frame.live[measure]) };
  const unlisted = run.map((frame) => frame.sites.reduce((rest, each) => rest - each[measure], frame.live[measure]));
  const pages = [
    { label: "Pages touched", values: run.map((frame) => frame.fragmentation.pages * header.page_size) },
    { label: "Pages pinned", values: run.map((frame) => frame.fragmentation.pinned * header.page_size) },
    { label: "RSS", values: run.map((frame) => frame.rss || null) },
  ];
  const rest = { label: "Live in unlisted sites", values: unlisted, colour: "site-other" };
  return [live, ...(measure === "bytes" ? pages : []), ...(unlisted.some((each) => each > 0) ? [rest] : [])];
}

/**
 * @param {Recorded} recording
 * @param {keyof Amount} measure Of memory. What has no bytes is always counted.
 */
function recordedHistories(recording, measure) {
  const bytes = measure === "bytes";
  const kinds = recording.coursesOf((frame) =>
    frame.kinds.map((kind) => [kind.resource === "wrapped" ? `${kind.name} (wrapped)` : kind.name, kind, kind]),
  );
  /** @type {(withBytes: boolean, part: keyof Amount) => Timeline[]} */
  const kindTimelines = (withBytes, part) =>
    [...kinds]
      .filter(([, course]) => course.hasBytes === withBytes)
      .map(([label, course]) => ({ label, values: courseValues(course, part), course }));
  const countedKinds = kindTimelines(false, "count");
  const things = countedKinds.length === 1 ? `Live ${plural(countedKinds[0].label)}` : "Resources without bytes";
  const whole = timeHistories(
    "growth-process",
    "The whole process",
    recording,
    processTimelines(recording, measure),
    bytes,
  );
  const byKind = [
    timeHistories("growth-kinds", "Memory, by kind", recording, kindTimelines(true, measure), bytes),
    timeHistories("growth-counted-kinds", `${things}, by kind`, recording, countedKinds, false),
  ];
  const bySite = [
    timeHistories("growth-sites", "Memory, by site", recording, siteTimelines(recording, true, measure), bytes),
    timeHistories("growth-counted", `${things}, by site`, recording, siteTimelines(recording, false, "count"), false),
  ];
  const [memory, others] = bySite.map(({ rows }) => rows.some((row) => row.trend.rate));
  // Too short a recording shows no trend, and a program may keep two or three for good.
  const haveRisen = bySite[1].rows.some(({ values }) => Number(values.at(-1)) > Number(values[0]) + 3);
  if (others || (haveRisen && !memory)) bySite.reverse();
  return [...bySite, { ...whole, inOrder: true }, ...byKind.filter(({ rows }) => rows.length > 1)];
}

/** @param {Recorded} recording */
function runRemark({ run, frames, seconds }) {
  const exiting = frames.length - run.length;
  return [
    exiting > 0 &&
      `These figures end at ${secondsText(seconds[run.length - 1])}, and leave out ${counted(exiting, "frame")} in ` +
        "which the program emptied its heap to exit.",
    run.length < 8 && `With ${counted(run.length, "frame")}, trends are rough: try a shorter --record-interval.`,
  ].filter(Boolean);
}

/**
 * @param {HTMLElement} panel
 * @param {LeakReport | null} report
 * @param {Recorded | null} recording
 */
export function growthView(panel, report, recording) {
  const list = element("div", { class: "cards" });
  const plot = choice("plot", "Memory in", ["bytes", "count"]);
  const scale = choice("scale", "Fit", ["the trend", "the peaks"]);
  const remarks = recording ? runRemark(recording) : [];
  const toolbar = element("div", { class: "toolbar" }, searchBox("sites", "Search sites"), plot.node, scale.node);
  fill(panel, toolbar, remarks.length > 0 && element("p", { id: "run", class: "muted" }, remarks.join(" ")), list);

  /** @type {ReturnType<typeof historyCard>[]} */
  let cards = [];
  let plotted = "";
  address.watch(["plot", "sites", "sort", "site", "scale"], () => {
    const measure = plot.value();
    if (measure === plotted) {
      for (const card of cards) card.update();
    } else {
      plotted = measure;
      cards = [
        ...(report ? cycleHistories(report, measure) : []),
        ...(recording ? recordedHistories(recording, measure) : []),
      ]
        .filter(({ rows }) => rows.length)
        .map((histories) => historyCard(histories, () => scale.value() === "the peaks"));
      fill(list, ...cards.map((card) => card.node));
    }
    // A link or another view has chosen it.
    if (!panel.contains(document.activeElement))
      list.querySelector("[aria-expanded=true]")?.scrollIntoView({ block: "center" });
  });
}
