// Stacks merged into a tree. A node is split only when it is drawn, so the hidden part costs nothing.
import { callName, callPlace } from "./wording.js";

/** @typedef {{calls: Call[], weight: number, owner?: Finding | Site}} Sample `calls` starts at the tree's root. */

/**
 * @param {Call[]} stack
 * @param {boolean} callersFirst
 */
export function callsOf(stack, callersFirst) {
  const calls = stack.length ? stack.filter((call) => !call.start_up) : [{ function: "no stack" }];
  return callersFirst ? calls.reverse() : calls;
}

/**
 * A path of calls for the address, in five characters a call, since names can take thousands.
 * @param {Call[]} calls
 */
export function zoomKey(calls) {
  /** @param {string} name */
  const hash = (name) =>
    [...name].reduce((sum, each) => Math.imul(sum ^ each.charCodeAt(0), 16777619) >>> 0, 2166136261);
  return calls.map((call) => (hash(callName(call)) % 36 ** 5).toString(36)).join(".");
}

export class CallNode {
  /** @type {Sample[]} */
  samples = [];
  weight = 0;
  /** @type {CallNode[] | undefined} */
  #children;
  /** @type {string | undefined} */
  #key;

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

  /** @returns {string} The same from frame to frame. */
  get key() {
    this.#key ??= this.parent ? [this.parent.key, zoomKey([this.call])].filter(Boolean).join(".") : "";
    return this.#key;
  }

  /**
   * The node with that key or, if it has no weight now, the nearest above it that has.
   * @param {string} key
   * @returns {CallNode}
   */
  nearest(key) {
    const child = key === this.key ? null : this.children.find((each) => `${key}.`.startsWith(`${each.key}.`));
    return child ? child.nearest(key) : this;
  }

  /** The lines of the function that its samples pass through, heaviest first. */
  get lines() {
    /** @type {Map<string, {call: Call, weight: number}>} */
    const lines = new Map();
    for (const { calls, weight } of this.samples) {
      const call = calls[this.depth - 1] ?? this.call;
      const line = lines.get(callPlace(call)) ?? { call, weight: 0 };
      line.weight += weight;
      lines.set(callPlace(call), line);
    }
    return [...lines.values()].sort((a, b) => b.weight - a.weight);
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
