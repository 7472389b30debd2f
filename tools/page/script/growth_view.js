// Growth over a recording's time, and over the cycles of a growth check.
import { lineChart, seriesChart } from "./charts.js";
import { button, choice, element, fill, table } from "./elements.js";
import { siteColours } from "./recording.js";
import { bytesText, changeText, growthWithHeld, numberText, originText, secondsText } from "./wording.js";

/** @typedef {import("./recording.js").Recording} Recorded */
/** @typedef {{label: string, values: (number | null)[]}} History */

/**
 * A chart of the first few histories, over a table that gives the figures of more.
 * @param {string} id
 * @param {string} title
 * @param {Recorded} recording
 * @param {History[]} histories
 * @param {boolean} bytes
 */
function historyCard(id, title, recording, histories, bytes) {
  const text = bytes ? bytesText : numberText;
  const rows = histories.slice(0, 12).map(({ label, values }) => {
    const [first, last] = [values[0], values[values.length - 1]];
    const figures = [first, highest(values), last].map((value) => (value === null ? "unlisted" : text(value)));
    return [label, ...figures, first === null || last === null ? "" : changeText(last - first, text)];
  });
  const chart = lineChart({
    title,
    positions: recording.frames.map((frame) => frame.time_ms / 1000),
    positionText: secondsText,
    bytes,
    lines: histories.slice(0, siteColours).map((each, index) => ({ ...each, colour: `site-${index}` })),
  });
  const figures = table(["", "First", "Peak", "Last", "Change"], rows);
  return element("section", { id, class: "card" }, element("h2", {}, title), chart, figures);
}

/** @param {(number | null)[]} values */
function highest(values) {
  return Math.max(...values.map(Number));
}

/**
 * @param {Recorded} recording
 * @param {keyof Amount} measure
 */
function recordingCards(recording, measure) {
  const { frames, header } = recording;
  const bytes = measure === "bytes";
  /** @type {History[]} */
  const whole = [{ label: "Live", values: frames.map((frame) => frame.live[measure]) }];
  if (bytes) {
    whole.push(
      { label: "Pages touched", values: frames.map((frame) => frame.fragmentation.pages * header.page_size) },
      { label: "Pages pinned", values: frames.map((frame) => frame.fragmentation.pinned * header.page_size) },
      { label: "RSS", values: frames.map((frame) => frame.rss || null) },
    );
  }
  const sites = [...recording.histories()].map(([site, amounts]) => ({
    label: recording.siteText(site),
    values: amounts.map((each) => each && each[measure]),
  }));
  /** @type {Map<string, History>} */
  const kinds = new Map();
  frames.forEach((frame, index) => {
    for (const kind of frame.kinds) {
      const label = kind.resource === "wrapped" ? `${kind.name} (wrapped)` : kind.name;
      const history = kinds.get(label) ?? { label, values: frames.map((each) => (each.kinds.length < 32 ? 0 : null)) };
      history.values[index] = kind[measure];
      kinds.set(label, history);
    }
  });
  /** @param {History[]} histories */
  const byPeak = (histories) =>
    histories
      .map((each) => ({ ...each, peak: highest(each.values) }))
      .filter((each) => each.peak)
      .sort((a, b) => b.peak - a.peak);
  return [
    historyCard("growth-process", "The whole process", recording, whole, bytes),
    historyCard("growth-sites", "By site", recording, byPeak(sites), bytes),
    kinds.size > 1 && historyCard("growth-kinds", "By kind", recording, byPeak([...kinds.values()]), bytes),
  ];
}

/**
 * @param {Finding[]} growing
 * @param {keyof Amount} measure
 * @param {(finding: Finding) => void} open
 */
function cyclesCard(growing, measure, open) {
  const rate = /** @type {const} */ (`${measure}_per_cycle`);
  const totals = growing.map((finding) => ({ ...growthWithHeld(finding), finding }));
  const fastest = totals.sort((a, b) => b[rate] - a[rate]).slice(0, 12);
  const rows = fastest.map((total) => [
    button({ class: "link" }, () => open(total.finding), originText(total)),
    total.problem === "setup" ? "levels off" : "grows",
    changeText(total.count_per_cycle, numberText),
    changeText(total.bytes_per_cycle, bytesText),
  ]);
  return element(
    "section",
    { id: "growth-cycles", class: "card" },
    element("h2", {}, "After each cycle"),
    seriesChart(fastest.slice(0, siteColours), originText, measure === "bytes"),
    table(["", "Trend", "Count a cycle", "Size a cycle"], rows),
  );
}

/**
 * @param {HTMLElement} panel
 * @param {Finding[]} growing The findings that have a series.
 * @param {Recorded | null} recording
 * @param {(finding: Finding) => void} open
 */
export function growthView(panel, growing, recording, open) {
  const cards = element("div", { class: "cards" });
  const plot = choice("plot", "Plot", ["bytes", "count"], update);

  function update() {
    const measure = plot.select.value === "bytes" ? "bytes" : "count";
    fill(
      cards,
      growing.length > 0 && cyclesCard(growing, measure, open),
      recording && recordingCards(recording, measure),
    );
  }

  if (!recording && !growing.some((each) => each.size.bytes)) plot.select.value = "count";
  fill(panel, element("div", { class: "toolbar" }, plot.node), cards);
  update();
}
