// What was live after each cycle of a growth check.
import { pageData } from "./data.js";
import { openFinding } from "./finding_keys.js";
import { distinctNames } from "./names.js";
import { siteColours } from "./recording.js";
import { searchText } from "./search.js";
import { bytesText, changeText, growthWithHeld, numberText } from "./wording.js";

/** @param {number} cycle */
export function cycleText(cycle) {
  return Number.isInteger(cycle) ? `cycle ${numberText(cycle)}` : "";
}

/** @param {Finding} finding */
export function growsInBytes(finding) {
  return [finding, ...finding.held].some(({ series }) => series.some((each) => each.bytes));
}

/**
 * A finding's line, with all that it holds. A series is thinned evenly when there are more cycles than points.
 * @param {Finding} finding
 * @param {keyof Amount} measure
 * @returns {Omit<import("./charts.js").Line, "label">}
 */
export function cycleLine(finding, measure) {
  const { series } = growthWithHeld(finding);
  const { findings = [], cycles: reportCycles = 0 } = pageData.report ?? {};
  const cycles = finding.cycles || Math.max(reportCycles, series.length);
  const first = findings.filter((each) => each.series.length).slice(0, siteColours);
  return {
    colour: first.includes(finding) ? `site-${first.indexOf(finding)}` : "site-other",
    positions: series.map((_, at) => Math.floor((cycles * (at + 1)) / series.length)),
    values: series.map((each) => each[measure]),
  };
}

/**
 * @param {Finding} finding
 * @param {string} label
 * @param {keyof Amount} measure
 * @returns {import("./history_card.js").HistoryRow}
 */
function cycleRow(finding, label, measure) {
  const { count_per_cycle: count, bytes_per_cycle: bytes } = growthWithHeld(finding);
  const line = cycleLine(finding, measure);
  const rate = measure === "bytes" ? bytes : count;
  const shape = finding.fails || !finding.reason ? "grows" : "only listed";
  return {
    ...line,
    label,
    trend: { shape, rate, peak: Math.max(...line.values.map(Number)) },
    figures: [
      { text: shape, value: rate },
      { text: changeText(count, numberText), value: count },
      { text: bytes ? changeText(bytes, bytesText) : "", value: bytes },
    ],
    searched: () => searchText(finding),
    choose: () => openFinding(finding),
  };
}

/**
 * @param {LeakReport} report
 * @param {keyof Amount} measure Of memory. What has no bytes is always counted.
 * @returns {import("./history_card.js").Histories[]}
 */
export function cycleHistories({ findings }, measure) {
  return [true, false].map((withBytes) => {
    const growing = findings.filter((each) => each.series.length && growsInBytes(each) === withBytes);
    const part = withBytes ? measure : "count";
    const rows = distinctNames(growing).map((label, at) => cycleRow(growing[at], label, part));
    const bytes = part === "bytes";
    if (bytes && rows.length > 1 && growing.every((each) => each.cycles === growing[0].cycles)) {
      const all = { ...growing[0], held: growing.flatMap((each) => [each, ...each.held]).slice(1) };
      rows.unshift({ ...cycleRow(all, "All together", part), colour: "muted", searched: () => "", choose: undefined });
    }
    return {
      id: withBytes ? "growth-cycles" : "growth-cycles-counted",
      title: `${withBytes ? "Memory" : "Resources without bytes"}, after each cycle`,
      headings: ["Trend", "Count a cycle", "Size a cycle"],
      rows,
      bytes,
      positionText: cycleText,
    };
  });
}
