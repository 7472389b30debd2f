// Stacks merged into a tree. A node is split only when it is drawn, so the hidden part costs nothing.
import { callName } from "./wording.js";

/** @typedef {{calls: Call[], weight: number, finding?: Finding}} Sample `calls` starts at the tree's root. */

export class CallNode {
  /** @type {Sample[]} */
  samples = [];
  weight = 0;
  /** @type {CallNode[] | undefined} */
  #children;

  /**
   * @param {Call} call
   * @param {CallNode} [parent]
   */
  constructor(call, parent) {
    this.call = call;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** @param {Sample} sample */
  add(sample) {
    this.samples.push(sample);
    this.weight += sample.weight;
  }

  /** One for each function, heaviest first. */
  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<string, CallNode>} */
    const byName = new Map();
    for (const sample of this.samples) {
      const call = sample.calls[this.depth];
      if (!call) continue;
      const name = callName(call);
      const child = byName.get(name) ?? new CallNode(call, this);
      byName.set(name, child);
      child.add(sample);
    }
    this.#children = [...byName.values()].sort((a, b) => b.weight - a.weight);
    return this.#children;
  }
}

/** @typedef {{node: CallNode, left: number, width: number}} Box Its place, as parts of the whole width. */

/**
 * The boxes for `top`, its callers and what lies under it, row by row and from the left.
 * @param {CallNode} top
 * @param {number} narrowest
 * @returns {{boxes: Box[], hidden: number}} `hidden` counts the branches that are left out.
 */
export function layOutCalls(top, narrowest) {
  const mostBoxes = 4000;
  /** @type {Box[]} */
  const boxes = [];
  for (let node = /** @type {CallNode | undefined} */ (top); node; node = node.parent) {
    boxes.push({ node, left: 0, width: 1 });
  }
  boxes.reverse();
  let hidden = 0;
  for (let index = boxes.length - 1; index < boxes.length; index++) {
    let { left } = boxes[index];
    for (const node of boxes[index].node.children) {
      const width = node.weight / top.weight;
      if (width < narrowest || boxes.length >= mostBoxes) hidden++;
      else boxes.push({ node, left, width });
      left += width;
    }
  }
  return { boxes, hidden };
}
