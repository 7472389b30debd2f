// A stack, with the source around its calls.
import { sourceAround } from "./data.js";
import { disclosure, element, inBatches } from "./elements.js";
import { callName, callPlace, counted, shortName } from "./wording.js";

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
  const lines = sourceAround(call);
  const source = () => {
    const rows = lines.map(({ number, text }) =>
      element(number === call.line ? "mark" : "span", {}, element("span", { class: "index" }, String(number)), text),
    );
    return element("pre", { class: "source", "aria-label": `Source of ${callName(call)}` }, rows);
  };
  const shortened = name !== whole.replaceAll("(anonymous namespace)::", "");
  const more = () => [shortened && element("p", { class: "whole-name" }, whole), lines.length > 0 && source()];
  const row = shortened || lines.length ? disclosure(heading, more, isLead) : element("div", {}, heading);
  row.className = isLead ? "call lead" : "call";
  return row;
}

/**
 * @param {Call[]} stack
 * @param {number} [lead] The call to stress. By default, the first one with source.
 */
export function stackView(stack, lead = stack.findIndex((call) => sourceAround(call).length)) {
  if (!stack.length) return element("p", { class: "muted" }, "No stack was recorded.");
  let shown = stack.length;
  while (shown > Math.max(lead, 0) + 1 && stack[shown - 1].start_up) shown--;
  const rows = inBatches(stack.slice(0, shown), (call, index) => callRow(call, index, index === lead));
  const startUp = () => inBatches(stack.slice(shown), (call, index) => callRow(call, shown + index, false));
  const rest = shown < stack.length && disclosure(counted(stack.length - shown, "start-up frame"), startUp);
  return element("div", { class: "stack" }, rows, rest);
}
