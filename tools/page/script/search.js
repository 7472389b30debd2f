// Which findings a query matches.
import { findingCategory } from "./verdict.js";
import { callName, callPlace, plural } from "./wording.js";

/** @type {WeakMap<Finding | Call[], string>} Kept, so that each key pressed costs only a search. */
const searchTexts = new WeakMap();

/**
 * A stack's functions, files and modules, in lower case.
 * @param {Call[]} stack
 */
export function stackText(stack) {
  let text = searchTexts.get(stack);
  if (text === undefined) {
    text = stack
      .map((call) => `${callName(call)} ${callPlace(call, String)} ${call.module ?? ""}`)
      .join(" ")
      .toLowerCase();
    searchTexts.set(stack, text);
  }
  return text;
}

/**
 * @param {Finding} finding
 * @returns {string}
 */
export function searchText(finding) {
  let text = searchTexts.get(finding);
  if (text === undefined) {
    const { id, name, resource, detail, reason, stack, other_stack: other, held, chain } = finding;
    const own = [id, name, plural(name), resource, detail, reason, findingCategory(finding), stackText(stack)];
    own.push(stackText(other), finding.other_role, finding.cycle ? "cycle" : "", finding.repeats ? "repeats" : "");
    const { type = "", text: content = "", callee = "", explanation = [] } = finding;
    const links = [...chain, ...explanation].map((link) => `${link.what} ${stackText(link.stack)}`);
    text = [...own, type, content, callee, ...links, ...held.map(searchText)].join(" ").toLowerCase();
    searchTexts.set(finding, text);
  }
  return text;
}

/**
 * A test of lower-case text: it must hold each word of the query, and none of those written "-word".
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => (/^-./.test(word) ? !text.includes(word.slice(1)) : text.includes(word)));
}

/**
 * @param {Finding[]} findings
 * @param {string} query
 */
export function matchingFindings(findings, query) {
  const matches = matcher(query);
  return query.trim() ? findings.filter((each) => matches(searchText(each))) : findings;
}
