// Why a finding is still there: the sentences of `tenure run --explain`, and a picture of its cycle or chain.
import { element, inBatches } from "./elements.js";
import { blameView, firstOwnCall } from "./stack.js";
import { callText, originText, resourcesText } from "./wording.js";

/** @typedef {{name: string, place?: string}} Stop */

/**
 * The sentence that says most, if there is one that says anything.
 * @param {Finding} finding
 */
export function leadingSentence({ explanation = [] }) {
  return explanation.find(({ what }) => !what.startsWith("not explained"))?.what;
}

/**
 * Boxes from the top down. In a cycle, a line leads from the last back to the first.
 * @param {"cycle" | "line" | "cycle unordered"} shape
 * @param {Stop[]} stops
 * @param {string} caption
 */
function shapePicture(shape, stops, caption) {
  const most = 8;
  const shown =
    stops.length > most ? [...stops.slice(0, most / 2), { name: "…" }, ...stops.slice(1 - most / 2)] : stops;
  const boxes = shown.map(({ name, place }) =>
    element("li", {}, element("div", {}, element("b", {}, name), place && " ", element("span", {}, place))),
  );
  return element("figure", { class: `shape ${shape}` }, element("ol", {}, boxes), element("figcaption", {}, caption));
}

/** @param {Stop[]} stops */
function chainPicture(stops) {
  return shapePicture("line", stops, "Each keeps the next alive.");
}

/** @param {Finding} finding */
function stopFor(finding) {
  return { name: resourcesText(finding, finding.size.count), place: originText(finding) };
}

/**
 * The picture for "a cycle: A::b -> B::a -> A" or "kept by A::b -> B::c", as docs/explain.md gives them.
 * @param {string} sentence
 * @param {Finding} finding
 */
function sentencePicture(sentence, finding) {
  const [, opening, links] = /^(a cycle: |kept by )(.+)$/.exec(sentence) ?? [];
  if (!links) return null;
  const stops = links.split(" -> ").map((name) => ({ name }));
  if (opening === "kept by ") return chainPicture(stops.length > 1 ? stops : [...stops, stopFor(finding)]);
  // It ends with the class of the first member, if that is known.
  const last = stops[stops.length - 1].name;
  const repeats = stops.length > 1 && (!last.includes("::") || stops[0].name.startsWith(`${last}::`));
  return shapePicture(
    "cycle",
    repeats ? stops.slice(0, -1) : stops,
    "Each points at the next, and the last at the first.",
  );
}

/**
 * The picture that the check alone can give, which knows sites and not members.
 * @param {Finding} finding
 */
function sitePicture(finding) {
  if (finding.cycle) {
    const stops = [finding, ...finding.held.filter((each) => each.cycle)].map(stopFor);
    const caption = "These point at each other. tenure run --explain names the members.";
    return shapePicture(stops.length > 2 ? "cycle unordered" : "cycle", stops, caption);
  }
  const links = finding.chain.map(({ what, stack }) => ({
    name: what,
    place: stack.length ? callText(stack[Math.max(firstOwnCall(stack), 0)]) : "",
  }));
  return links.length > 0 && chainPicture([...links, stopFor(finding)]);
}

/**
 * Empty if nothing is known.
 * @param {Finding} finding
 */
export function explanationParts(finding) {
  const { explanation = [] } = finding;
  const pictures = explanation.map(({ what }) => sentencePicture(what, finding));
  const sentences = inBatches(explanation, ({ what, stack }, at) =>
    element("div", {}, element("p", {}, what), stack.length > 0 && blameView(stack), pictures[at]),
  );
  return [...sentences, !pictures.some(Boolean) && sitePicture(finding)].filter(Boolean);
}
