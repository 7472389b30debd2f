// Draws a call tree with its root at the top, and lets the reader walk and zoom it.
import { layOutCalls } from "./call_tree.js";
import { element, fill, keepChildren, onKeys } from "./elements.js";
import { callName, shortName } from "./wording.js";

/** @typedef {import("./call_tree.js").CallNode} Branch */

const boxHeight = 24;

export class FlameGraph {
  #rows = element("div", { role: "presentation" });
  node = element(
    "div",
    { id: "flame-graph", class: "card", role: "tree", tabindex: 0, "aria-label": "Calls" },
    this.#rows,
  );
  /** @type {Branch[]} Row by row, as the elements of `#rows` are. */
  #drawn = [];
  #cursor = 0;
  #topKey = "";
  #program;
  #pointed;
  #zoom;
  #colourOf;

  /**
   * @param {string} program The module whose calls are stressed.
   * @param {(node: Branch) => void} pointed
   * @param {(node: Branch) => void} zoom Is to draw from that node.
   * @param {(node: Branch) => string} colourOf The colour of its site, if it has just one.
   */
  constructor(program, pointed, zoom, colourOf) {
    this.#program = program;
    this.#pointed = pointed;
    this.#zoom = zoom;
    this.#colourOf = colourOf;
    /** @param {number} step */
    const sideways = (step) => {
      const next = this.#drawn[this.#cursor + step];
      if (next?.depth === this.#current.depth) this.#walk(next);
    };
    onKeys(this.node, {
      ArrowUp: () => this.#walk(this.#current.parent),
      ArrowDown: () => this.#walk(this.#drawn.find((each) => each.parent === this.#current)),
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      Enter: () => zoom(this.#current),
      Escape: () => zoom(this.#drawn[0]),
    });
  }

  get #current() {
    return this.#drawn[this.#cursor];
  }

  /**
   * A call keeps its element and the cursor from one drawing to the next.
   * @param {Branch} top
   * @returns {number} How many branches are left out.
   */
  draw(top) {
    const { boxes, hidden } = layOutCalls(top, 0.003);
    const pointed = top.key === this.#topKey ? this.#current?.key : null;
    this.#topKey = top.key;
    this.#rows.children[this.#cursor]?.removeAttribute("aria-selected");
    this.#drawn = boxes.map((box) => box.node);
    const keys = this.#drawn.map((node) => `${node.key} ${callName(node.call)}`);
    [...keepChildren(this.#rows, keys, () => this.#makeBox()).values()].forEach((box, index) => {
      const { node, left, width } = boxes[index];
      const own = node.call.module === this.#program && !node.call.file?.includes("/usr/include/");
      const style = [own && "own", node.depth < top.depth && "above", width < 0.025 && "narrow"];
      const colour = this.#colourOf(node);
      Object.assign(box, { id: `box-${index}`, className: style.filter(Boolean).join(" "), ariaLevel: node.depth + 1 });
      Object.assign(box.style, {
        left: `${left * 100}%`,
        width: `${width * 100}%`,
        top: `${node.depth * boxHeight}px`,
        boxShadow: colour && `inset 0 -3px var(--${colour})`,
      });
      if (!box.hasChildNodes()) fill(box, shortName(node.call));
    });
    this.#rows.style.height = `${(boxes[boxes.length - 1].node.depth + 1) * boxHeight}px`;
    this.#point(this.#drawn.find((node) => node.key === pointed) ?? top);
    return hidden;
  }

  #makeBox() {
    const box = element("div", { role: "treeitem" });
    const node = () => this.#drawn[Number(box.id.slice("box-".length))];
    box.addEventListener("pointermove", () => this.#point(node()));
    box.addEventListener("click", () => this.#zoom(node()));
    return box;
  }

  /** @param {Branch} node */
  #point(node) {
    this.#rows.children[this.#cursor]?.removeAttribute("aria-selected");
    this.#cursor = this.#drawn.indexOf(node);
    this.#rows.children[this.#cursor].setAttribute("aria-selected", "true");
    this.node.setAttribute("aria-activedescendant", `box-${this.#cursor}`);
    this.#pointed(node);
  }

  /** @param {Branch | undefined} node */
  #walk(node) {
    if (!node) return;
    this.#point(node);
    this.#rows.children[this.#cursor].scrollIntoView({ block: "nearest" });
  }
}
