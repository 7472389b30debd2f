// What a report says as a whole: its totals, and what could not be checked.
import { disclosure, element, inBatches, table, tile } from "./elements.js";
import { madeNoCheck, onlyLists } from "./verdict.js";
import { bytesText, changeText, counted, isMemory, numberText, resourcesText } from "./wording.js";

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
  const figures = (amount) => [numberText(amount.count), amount.bytes > 0 && bytesText(amount.bytes)];
  const lost = () => libraries.map((each) => [each.module, ...figures(each.lost)]);
  const used = () => suppressions.map((each) => [`${each.rule} ${each.source}`, ...figures(each.matched)]);
  return [
    libraries.length > 0 && disclosure("Lost, by library", () => table(["Library", "Count", "Size"], lost())),
    suppressions.length > 0 && disclosure("Suppressions", () => table(["Rule", "Count", "Size"], used())),
  ];
}

/** @param {Finding[]} findings */
function sumOf(findings) {
  /** @param {keyof Amount} measure */
  const sum = (measure) => findings.reduce((total, each) => total + each.size[measure], 0);
  return { count: sum("count"), bytes: sum("bytes") };
}

/**
 * Memory in bytes, and the rest by kind. A total does not say what it counts, so findings that add up to it do.
 * @param {string} label
 * @param {Amount} total
 * @param {Finding[] | null} findings Those that it may count, or null if they are not in the report.
 */
function totalTile(label, total, findings) {
  if (!total.count) return tile(label, "none", "");
  const memory = findings?.filter((each) => isMemory(each, each.size));
  const parts = [findings, findings?.filter((each) => each.fails), memory].find(
    (some) => some && sumOf(some).count === total.count,
  );
  /** @type {Map<string, Finding[]>} */
  const kinds = new Map();
  for (const each of parts ?? []) {
    if (!isMemory(each, each.size) && !kinds.get(each.name)?.push(each)) kinds.set(each.name, [each]);
  }
  const others = [...kinds.values()].map((same) => resourcesText(same[0], sumOf(same).count));
  const rest = total.count - sumOf([...kinds.values()].flat()).count;
  if (!rest) return tile(label, others[0], others.length > 1 ? `and ${others.slice(1).join(", ")}` : "");
  const areBlocks = parts || (total.bytes && findings && findings.length === memory?.length);
  if (!areBlocks && !total.bytes) return tile(label, counted(rest, "resource"), "");
  const remark = new Intl.ListFormat("en").format([`in ${counted(rest, areBlocks ? "block" : "resource")}`, ...others]);
  return tile(label, bytesText(total.bytes), remark);
}

/**
 * Only the figures that this sort of check has.
 * @param {LeakReport} report
 */
function reportTiles(report) {
  /** @param {string} problem */
  const having = (problem) => report.findings.filter((each) => each.problem === problem);
  /** @param {Finding[]} findings */
  const withHeld = (findings) => findings.flatMap((each) => [each, ...each.held]);
  const leaks = withHeld(having("leak"));
  const looksForLeaks = ["exit", "scope"].includes(report.check) && !madeNoCheck(report);
  const states = /** @type {const} */ ([
    ["Lost", "lost"],
    ["Indirectly lost", "indirectly_lost"],
    ["Possibly lost", "possibly_lost"],
    ["Still reachable", "reachable"],
    ["Suppressed", "suppressed"],
  ]);
  const totals = states
    .filter(([, state]) => looksForLeaks || report[state].count)
    .map(([label, state]) =>
      totalTile(label, report[state], state === "suppressed" ? null : leaks.filter((each) => each.state === state)),
    );
  const listed = onlyLists(report) ? leaks : [];
  const [growing, budget, misuse, crashes] = ["growth", "budget", "misuse", "crash"].map(having);
  const rate = withHeld(growing).reduce((total, each) => total + each.bytes_per_cycle, 0);
  return [
    listed.length > 0 && totalTile(report.check === "difference" ? "New" : "Live", sumOf(listed), listed),
    growing.length > 0 &&
      tile("Growing", counted(growing.length, "site"), rate ? `${changeText(rate, bytesText)} a cycle` : ""),
    budget.length > 0 && totalTile("Counted for the budget", sumOf(budget), budget),
    misuse.length > 0 && tile("Misuse", counted(sumOf(misuse).count, "call"), ""),
    crashes.length > 0 && tile("Crashes", numberText(crashes.length), ""),
    ...totals,
    report.cycles > 0 && tile(report.check === "fail_each" ? "Runs" : "Cycles", numberText(report.cycles), ""),
    report.rss_after > 0 && tile("RSS", bytesText(report.rss_after), `from ${bytesText(report.rss_before)}`),
  ];
}

/** @param {LeakReport} report */
export function overview(report) {
  return element(
    "div",
    { class: "overview" },
    element("dl", { class: "tiles" }, reportTiles(report)),
    notice("failed", "Error:", report.errors),
    notice("incomplete", "Not checked:", report.gaps),
    notice("", "Note:", report.notes),
    element("div", { class: "breakdown" }, breakdown(report)),
  );
}
