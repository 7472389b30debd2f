// What goes under the flame graph: the source of the call that is zoomed to, and the findings or sites under it.
import { address } from "./address.js";
import { button, element, fill, keepChildren, swatch, table } from "./elements.js";
import { openFinding } from "./finding_keys.js";
import { sourceView } from "./stack.js";
import { callPlace, findingTitle, originText, shortName } from "./wording.js";

export class FlameDetail {
  #source = element("section", { id: "flame-source", class: "card" });
  #owners = table(["", "Weight"], []);
  #largest = element("section", { id: "flame-findings", class: "card" }, this.#owners);
  node = element("div", { class: "cards pair" }, this.#largest, this.#source);
  #recording;
  #weightText;

  /**
   * @param {import("./recording.js").Recording | null} recording
   * @param {(weight: number) => string} weightText
   */
  constructor(recording, weightText) {
    this.#recording = recording;
    this.#weightText = weightText;
  }

  /** @param {import("./call_tree.js").CallNode} node */
  show(node) {
    const lines = node.lines.filter(({ call }) => callPlace(call)).slice(0, 4);
    const places = lines.flatMap(({ call, weight }) => [
      element("p", {}, element("span", { class: "function" }, callPlace(call)), `: ${this.#weightText(weight)}`),
      sourceView(call),
    ]);
    fill(this.#source, lines.length > 0 && [element("h2", {}, shortName(node.call)), ...places]);

    /** @type {Map<Finding | Site, number>} */
    const weights = new Map();
    for (const { owner, weight } of node.samples) {
      if (owner) weights.set(owner, (weights.get(owner) ?? 0) + weight);
    }
    const heaviest = [...weights].sort((a, b) => b[1] - a[1]).map(([owner]) => owner);
    const rows = keepChildren(this.#owners.tBodies[0], heaviest.slice(0, 8), (owner) =>
      element("tr", {}, element("td", {}, this.#link(owner)), element("td")),
    );
    for (const [owner, { cells }] of rows) fill(cells[1], this.#weightText(weights.get(owner) ?? 0));
    fill(this.#owners.rows[0].cells[0], `Largest under ${shortName(node.call)}`);
    this.#largest.hidden = !rows.size;
  }

  /** @param {Finding | Site} owner */
  #link(owner) {
    if ("problem" in owner)
      return button({ class: "link" }, () => openFinding(owner), `${originText(owner)}: ${findingTitle(owner)}`);
    const name = this.#recording
      ? [swatch(this.#recording.siteColour(owner.id)), this.#recording.siteText(owner.id)]
      : [];
    return button({ class: "link" }, () => address.go({ view: "growth", site: owner.id, sites: "" }), ...name);
  }
}
