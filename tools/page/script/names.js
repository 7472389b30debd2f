// Names for the rows of one list, of which no two are the same.
import { callName, callText, originText } from "./wording.js";

/**
 * The callers of the user's own call, outwards; then what it called, inwards.
 * @param {Origin} origin
 */
function pathOf({ stack, lead }) {
  const called = stack.slice(0, lead).reverse();
  return [
    ...stack.slice(lead + 1).map((call) => `via ${callText(call)}`),
    "",
    ...called.map((call) => `in ${callText({ function: callName(call) })}`),
  ];
}

/**
 * For each, the first step of its path that no other has taken.
 * @param {Origin[]} alike
 */
function distinctions(alike) {
  const paths = alike.map(pathOf);
  // In this order, the path that shares most with another is its neighbour.
  const sorted = paths.map((path, index) => ({ path, index, key: path.join("\n") }));
  sorted.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)));
  const found = alike.map(() => "");
  sorted.forEach(({ path, index }, at) => {
    const shared = [sorted[at - 1], sorted[at + 1]].map((other) => {
      const differs = path.findIndex((step, depth) => step !== other?.path[depth]);
      return differs < 0 ? path.length : differs;
    });
    found[index] = path[Math.max(...shared)] ?? "";
  });
  return found;
}

/**
 * Adds to each name that several have.
 * @param {string[]} names
 * @param {(places: number[]) => string[]} additions
 */
function tellApart(names, additions) {
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  names.forEach((name, at) => groups.get(name)?.push(at) ?? groups.set(name, [at]));
  for (const places of groups.values()) {
    if (places.length < 2) continue;
    additions(places).forEach((more, index) => (names[places[index]] = `${names[places[index]]} ${more}`.trim()));
  }
}

/** @param {Origin[]} origins */
export function distinctNames(origins) {
  const names = origins.map((each) => originText(each) + (each.resource === "heap" ? "" : ` [${each.name}]`));
  tellApart(names, (places) => distinctions(places.map((at) => origins[at])));
  tellApart(names, (places) => places.map((_, index) => `(${index + 1})`));
  return names;
}
