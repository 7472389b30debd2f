// All that a report says about one finding.
import { lineChart } from "./charts.js";
import { copyButton } from "./copying.js";
import { cycleLine, cycleText, growsInBytes } from "./cycles.js";
import { disclosure, element, inBatches } from "./elements.js";
import { explanationParts } from "./explanation.js";
import { findingText, ruleParts } from "./sharing.js";
import { stackView } from "./stack.js";
import { findingCategory } from "./verdict.js";
import { bytesText, counted, findingTitle, growthWithHeld, numberText, originText } from "./wording.js";

/** @param {Finding} finding */
export function findingBadge(finding) {
  const text = `${finding.fails ? "✕ " : ""}${findingCategory(finding)}`;
  return element("span", { class: finding.fails ? "badge failed" : "badge" }, text);
}

/** @param {Finding} finding */
function findingFacts(finding) {
  const members = finding.held.filter((each) => each.cycle).length;
  return [
    ["Verdict", finding.fails ? "fails the check" : ["only listed", finding.reason].filter(Boolean).join(": ")],
    ["Calls", finding.problem === "misuse" && finding.size.count > 1 ? numberText(finding.size.count) : ""],
    ["Repeats", finding.repeats ? "more than one call has left one" : ""],
    ["Called", finding.callee ?? ""],
    ["Text", finding.problem === "growth" ? (finding.text ?? "") : ""],
    ["Size", finding.size.bytes >= 1024 ? counted(finding.size.bytes, "byte") : ""],
    ["Cycle", finding.cycle ? `in a cycle with ${members ? counted(members, "other site") : "its own kind"}` : ""],
    ["Replay", finding.replay ? `seen when acquisition ${finding.replay} fails` : ""],
    ["Id", finding.id],
  ].filter(([, value]) => value);
}

/** @param {Finding} held */
function heldEntry(held) {
  const summary = [
    element("b", {}, findingTitle(held)),
    held.cycle && element("span", { class: "badge" }, "↻ in the cycle"),
    element("span", { class: "function" }, originText(held)),
  ];
  return disclosure(summary, () => stackView(held.stack, held.lead));
}

/** @param {Finding["chain"][number]} link */
function chainEntry({ what, stack }) {
  return element("li", {}, stack.length ? disclosure(what, () => stackView(stack)) : what);
}

/** @param {Finding} finding */
function seriesSection(finding) {
  const { series, name } = growthWithHeld(finding);
  const bytes = growsInBytes(finding);
  const line = { label: name, ...cycleLine(finding, bytes ? "bytes" : "count") };
  /** @param {number} at */
  const text = (at) => `${numberText(series[at].count)}${bytes ? ` (${bytesText(series[at].bytes)})` : ""}`;
  const span = `after ${cycleText(line.positions[0])} and ${cycleText(line.positions[series.length - 1])}`;
  return [
    element("p", { class: "muted" }, `From ${text(0)} to ${text(series.length - 1)}, ${span}.`),
    lineChart({ title: "Live after each cycle", lines: [line], bytes, positionText: cycleText, fitsPeaks: true }),
  ];
}

/** @param {Finding} finding */
export function findingDetail(finding) {
  /**
   * @param {string} name
   * @param {string} heading
   * @param {import("./elements.js").Child | import("./elements.js").Child[]} content
   */
  const part = (name, heading, content) => element("section", { class: name }, element("h3", {}, heading), content);
  const { other_stack: other, other_role: role, held, chain, series } = finding;
  const own = finding.problem === "misuse" ? "The call" : finding.problem === "crash" ? "Ended at" : "Acquired at";
  const explanation = explanationParts(finding);
  const facts = findingFacts(finding);
  const entries = facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return [
    copyButton("Copy as text", () => findingText(finding, facts)),
    element("h2", {}, findingBadge(finding), " ", findingTitle(finding)),
    explanation.length > 0 && element("section", { class: "explanation", "aria-label": "Explanation" }, explanation),
    part("own", own, stackView(finding.stack, finding.lead)),
    other.length > 0 && part("other", role || "The other call", stackView(other)),
    series.length > 0 && part("series", "Live after each cycle", seriesSection(finding)),
    element("dl", { class: "facts" }, entries),
    held.length > 0 && part("held", "It holds", inBatches(held, heldEntry)),
    chain.length > 0 && part("chain", "Kept alive by", element("ol", {}, inBatches(chain, chainEntry))),
    part("rule", "To suppress it", ruleParts(finding)),
  ];
}
