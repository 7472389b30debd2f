// All that a report says about one finding.
import { seriesChart } from "./charts.js";
import { disclosure, element, inBatches } from "./elements.js";
import { stackView } from "./stack.js";
import {
  bytesText,
  counted,
  findingCategory,
  findingTitle,
  growthWithHeld,
  numberText,
  originText,
} from "./wording.js";

/** @param {Finding} finding */
export function findingBadge(finding) {
  const text = `${finding.fails ? "✕ " : ""}${findingCategory(finding)}`;
  return element("span", { class: finding.fails ? "badge failed" : "badge" }, text);
}

/** @param {Finding} finding */
function findingFacts(finding) {
  const members = finding.held.filter((each) => each.cycle).length;
  const facts = [
    ["Verdict", finding.fails ? "fails the check" : ["only listed", finding.reason].filter(Boolean).join(": ")],
    ["Repeats", finding.repeats ? "more than one call has left one" : ""],
    ["Called", finding.callee],
    ["Text", finding.problem === "growth" ? finding.text : ""],
    ["Size", finding.size.bytes >= 1024 ? counted(finding.size.bytes, "byte") : ""],
    ["Cycle", finding.cycle ? `in a cycle with ${members ? counted(members, "other site") : "its own kind"}` : ""],
    ["Replay", finding.replay ? `seen when acquisition ${finding.replay} fails` : ""],
    ["Id", finding.id],
  ].filter(([, value]) => value);
  const entries = facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", { class: "facts" }, entries);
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

/** @param {Finding["chain"][number]} sentence Its stack starts at the line that it blames. */
function explanationEntry({ what, stack }) {
  return element("div", {}, element("p", {}, what), stack.length > 0 && stackView(stack, 0));
}

/** @param {Finding} finding */
function seriesSection(finding) {
  const [first, last] = [finding.series[0], finding.series[finding.series.length - 1]];
  const bytes = finding.series.some((each) => each.bytes);
  /** @param {Amount} amount */
  const text = (amount) => numberText(amount.count) + (bytes ? ` (${bytesText(amount.bytes)})` : "");
  return [
    element("p", { class: "muted" }, `From ${text(first)} to ${text(last)}.`),
    seriesChart([finding], (each) => each.name, bytes),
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
  const { other_stack: other, other_role: role, held, chain, series, explanation = [] } = finding;
  const own = finding.problem === "misuse" ? "The call" : "Acquired at";
  return [
    element("h2", {}, findingBadge(finding), " ", findingTitle(finding)),
    explanation.length > 0 && part("explanation", "Explanation", inBatches(explanation, explanationEntry)),
    findingFacts(finding),
    series.length > 0 && part("series", "Live after each cycle", seriesSection(growthWithHeld(finding))),
    part("own", own, stackView(finding.stack, finding.lead)),
    other.length > 0 && part("other", role || "The other call", stackView(other)),
    held.length > 0 && part("held", "It holds", inBatches(held, heldEntry)),
    chain.length > 0 && part("chain", "Kept alive by", element("ol", {}, inBatches(chain, chainEntry))),
    finding.rule &&
      part(
        "rule",
        "A suppression rule for it",
        element(
          "pre",
          { class: "source" },
          finding.rule.split("\n").map((line) => element("span", {}, line)),
        ),
      ),
  ];
}
