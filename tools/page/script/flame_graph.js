// Draws a call tree with its root at the top, and lets the reader walk and zoom it.
import { layOutCalls } from "./call_tree.js";
import { element, fill, onKeys } from "./elements.js";
import { shortName } from "./wording.js";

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
  #program;
  #pointed;
  #zoomed;

  /**
   * @param {string} program The module whose calls are stressed.
   * @param {(node: Branch) => void} pointed
   * @param {(node: Branch, hidden: number) => void} zoomed
   */
  constructor(program, pointed, zoomed) {
    this.#program = program;
    this.#pointed = pointed;
    this.#zoomed = zoomed;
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
      Enter: () => this.zoom(this.#current),
      Escape: () => this.zoom(this.#drawn[0]),
    });
  }

  get #current() {
    return this.#drawn[this.#cursor];
  }

  /** @param {Branch} top */
  zoom(top) {
    const { boxes, hidden } = layOutCalls(top, 0.003);
    this.#drawn = boxes.map((box) => box.node);
    const drawn = boxes.map(({ node, left, width }, index) => {
      const own = node.call.module === this.#program && !node.call.file?.includes("/usr/include/");
      const style = [own && "own", node.depth < top.depth && "above", width < 0.025 && "narrow"]
        .filter(Boolean)
        .join(" ");
      const attributes = { id: `box-${index}`, class: style, role: "treeitem", "aria-level": node.depth + 1 };
      const box = element("div", attributes, shortName(node.call));
      Object.assign(box.style, {
        left: `${left * 100}%`,
        width: `${width * 100}%`,
        top: `${node.depth * boxHeight}px`,
      });
      box.addEventListener("pointermove", () => this.#point(node));
      box.addEventListener("click", () => this.zoom(node));
      return box;
    });
    fill(this.#rows, drawn);
    this.#rows.style.height = `${(boxes[boxes.length - 1].node.depth + 1) * boxHeight}px`;
    this.#point(top);
    this.#zoomed(top, hidden);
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
