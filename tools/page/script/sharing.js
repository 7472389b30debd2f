// What a reader takes away from a finding: a suppression rule, and the finding as text.
import { copyButton } from "./copying.js";
import { pageData, sourceAround } from "./data.js";
import { element, visible } from "./elements.js";
import { findingCategory } from "./verdict.js";
import { baseName, callName, callPlace, findingTitle, originText } from "./wording.js";

/**
 * @param {string} format
 * @param {string[]} lines
 * @param {string[]} remarks
 */
function ruleBlock(format, lines, remarks) {
  const rows = lines.map((line) => element("span", {}, line));
  const copy = lines.length > 0 && copyButton("Copy", () => `${lines.join("\n")}\n`);
  if (copy) copy.ariaLabel = `Copy the rule in ${format}'s format`;
  return element(
    "div",
    { class: format.toLowerCase() },
    element("div", { class: "toolbar" }, element("h4", {}, `${format}'s format`), copy),
    remarks.map((each) => element("p", { class: "muted" }, `${each}.`)),
    lines.length > 0 && element("pre", { class: "source" }, rows),
  );
}

/**
 * `rule` has a LeakSanitizer line, a comment or both, and then a Valgrind entry.
 * @param {Finding} finding
 */
export function ruleParts({ rule, problem }) {
  const lines = rule.trimEnd().split("\n");
  const entry = lines.indexOf("{");
  if (entry < 0) {
    const what = problem === "crash" ? "a crash" : "a finding without a stack";
    return [element("p", { class: "muted" }, `No rule can hide ${what}.`)];
  }
  const commented = lines[0].startsWith("# ");
  const remarks = commented ? [lines[0].slice(2)] : [];
  return [
    element("p", { class: "muted" }, "Put either in a file, and give that to tenure run --suppressions."),
    ruleBlock("LeakSanitizer", lines.slice(remarks.length, entry), remarks),
    ruleBlock("Valgrind", lines.slice(entry), []),
  ];
}

/** @param {Call} [call] */
function quotedLine(call) {
  const line = call && sourceAround(call).find(({ number }) => number === call.line);
  return line ? [`    ${line.number} | ${line.text}`] : [];
}

/** @param {Call[]} stack */
function stackLines(stack) {
  return stack.flatMap((call, at) =>
    call.start_up ? [] : `    #${at} ${callName(call)} ${callPlace(call)}`.trimEnd(),
  );
}

/**
 * For a bug report. Paths lose their folders.
 * @param {Finding} finding
 * @param {string[][]} facts
 */
export function findingText(finding, facts) {
  const { stack, other_stack: other, held, chain, explanation = [] } = finding;
  const mostHeld = 12;
  const lines = [
    `${findingCategory(finding)}: ${findingTitle(finding)}`,
    ...explanation.flatMap((sentence) => [`  ${sentence.what}`, ...quotedLine(sentence.stack[0])]),
    `  ${finding.problem === "misuse" ? "in" : "acquired in"} ${originText(finding)}`,
    ...quotedLine(stack[finding.lead]),
    ...stackLines(stack),
    ...(other.length ? [`  ${finding.other_role || "the other call"}:`, ...stackLines(other)] : []),
    ...held.slice(0, mostHeld).map((each) => `  holds ${findingTitle(each)}, from ${originText(each)}`),
    ...(held.length > mostHeld ? [`  and what ${held.length - mostHeld} more sites acquired`] : []),
    ...(chain.length ? [`  kept alive by ${chain.map((link) => link.what).join(" -> ")}`] : []),
    ...facts.map(([name, value]) => `  ${name}: ${value}`),
    `  Found by tenure ${pageData.report?.tenure_version} in ${baseName(pageData.report?.program ?? "")}`,
  ];
  return `${lines.map(visible).join("\n")}\n`;
}
