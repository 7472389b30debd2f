// What a report says as a whole: its totals, and what could not be checked.
import { disclosure, element, inBatches, table, tile } from "./elements.js";
import { bytesText, counted, numberText } from "./wording.js";

/**
 * @param {string} style
 * @param {string} heading
 * @param {string[]} messages
 */
function notice(style, heading, messages) {
  const items = inBatches(messages, (each) => element("div", {}, element("b", {}, heading), " ", each));
  return messages.length > 0 && element("div", { class: `notice ${style}` }, items);
}

/** @param {LeakReport} report */
function breakdown({ libraries, suppressions }) {
  /** @param {Amount} amount */
  const figures = (amount) => [numberText(amount.count), bytesText(amount.bytes)];
  const lost = () => libraries.map((each) => [each.module, ...figures(each.lost)]);
  const used = () => suppressions.map((each) => [`${each.rule} ${each.source}`, ...figures(each.matched)]);
  return [
    libraries.length > 0 && disclosure("Lost, by library", () => table(["Library", "Count", "Size"], lost())),
    suppressions.length > 0 && disclosure("Suppressions", () => table(["Rule", "Count", "Size"], used())),
  ];
}

/** @param {LeakReport} report */
export function overview(report) {
  /** @type {[string, Amount][]} */
  const totals = [
    ["Lost", report.lost],
    ["Indirectly lost", report.indirectly_lost],
    ["Possibly lost", report.possibly_lost],
    ["Still reachable", report.reachable],
    ["Suppressed", report.suppressed],
  ];
  const tiles = totals.map(([label, { count, bytes }]) =>
    tile(label, bytesText(bytes), `in ${counted(count, "block")}`),
  );
  if (report.cycles) tiles.push(tile(report.check === "fail_each" ? "Runs" : "Cycles", numberText(report.cycles), ""));
  if (report.rss_after) tiles.push(tile("RSS", bytesText(report.rss_after), `from ${bytesText(report.rss_before)}`));
  return element(
    "div",
    { class: "overview" },
    element("dl", { class: "tiles" }, tiles),
    notice("failed", "Error:", report.errors),
    notice("incomplete", "Not checked:", report.gaps),
    notice("", "Note:", report.notes),
    element("div", { class: "breakdown" }, breakdown(report)),
  );
}
