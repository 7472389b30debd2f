// A stack, with the source around its calls.
import { sourceAround } from "./data.js";
import { disclosure, element, inBatches } from "./elements.js";
import { callName, callPlace, counted, shortName } from "./wording.js";

/**
 * The lines around a call, if the page has them.
 * @param {Call} call
 */
export function sourceView(call) {
  const rows = sourceAround(call).map(({ number, text }) =>
    element(number === call.line ? "mark" : "span", {}, element("span", { class: "index" }, String(number)), text),
  );
  return rows.length > 0 && element("pre", { class: "source", "aria-label": `Source of ${callName(call)}` }, rows);
}

/**
 * @param {Call} call
 * @param {number} index
 * @param {boolean} isLead
 */
function callRow(call, index, isLead) {
  const whole = call.function || call.symbol || "unknown";
  const name = shortName({ function: whole });
  const place = element("span", { class: "place", title: callPlace(call, String) }, callPlace(call));
  const heading = [
    element("span", { class: "index" }, `#${index}`),
    element("span", { class: "function" }, name, call.inlined && " [inlined]"),
    place,
  ];
  const shortened = name !== whole.replaceAll("(anonymous namespace)::", "");
  const more = () => [shortened && element("p", { class: "whole-name" }, whole), sourceView(call)];
  const row = shortened || sourceAround(call).length ? disclosure(heading, more, isLead) : element("div", {}, heading);
  row.className = isLead ? "call lead" : "call";
  return row;
}

/**
 * The index of the first call that has source, or -1.
 * @param {Call[]} stack
 */
export function firstOwnCall(stack) {
  return stack.findIndex((call) => sourceAround(call).length);
}

/**
 * @param {Call[]} stack
 * @param {number} lead The call to stress.
 * @param {number} from
 * @param {number} to
 * @param {string} [folded] What the calls are, if they are to be hidden at first.
 * @returns {import("./elements.js").Child[]}
 */
function callRows(stack, lead, from, to, folded) {
  const rows = () => inBatches(stack.slice(from, to), (call, at) => callRow(call, from + at, from + at === lead));
  return folded ? [from < to && disclosure(counted(to - from, folded), rows)] : rows();
}

/**
 * @param {Call[]} stack
 * @param {number} [lead] The call to stress.
 */
export function stackView(stack, lead = firstOwnCall(stack)) {
  if (!stack.length) return element("p", { class: "muted" }, "No stack was recorded.");
  const first = lead > 3 ? lead - 1 : 0;
  let end = stack.length;
  while (end > Math.max(lead, 0) + 1 && stack[end - 1].start_up) end--;
  return element(
    "div",
    { class: "stack" },
    callRows(stack, lead, 0, first, "inner frame"),
    callRows(stack, lead, first, end),
    callRows(stack, lead, end, stack.length, "start-up frame"),
  );
}

/**
 * A stack whose first call is what matters.
 * @param {Call[]} stack
 */
export function blameView(stack) {
  const callers = callRows(stack, 0, 1, stack.length, "caller");
  return element("div", { class: "stack" }, callRows(stack, 0, 0, 1), callers);
}
