// Builds the document. Strings only ever become text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Spells out the characters that would be invisible or would reorder the text around them.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[^\P{Cc}\t]|\p{Bidi_Control}/gu, (each) => {
    const code = each.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

/**
 * Replaces what `parent` holds. False and missing children are left out.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) {
    if (child) parent.append(typeof child === "string" ? visible(child) : child);
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, visible(String(value)));
  fill(made, ...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Record<string, string | number | boolean>} attributes
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const made = element("button", { type: "button", ...attributes }, children);
  made.addEventListener("click", action);
  return made;
}

/** @type {WeakMap<Element, Map<unknown, Element>>} */
const keptChildren = new WeakMap();

/**
 * Gives `parent` one child for each key. A child that it had for a key stays, and so keeps the focus and a click.
 * @template Key
 * @template {Element} Made
 * @param {Element} parent
 * @param {Iterable<Key>} keys
 * @param {(key: Key) => Made} make
 */
export function keepChildren(parent, keys, make) {
  const before = /** @type {Map<Key, Made>} */ (keptChildren.get(parent) ?? new Map());
  const children = new Map([...keys].map((key) => [key, before.get(key) ?? make(key)]));
  const focused = document.activeElement;
  for (const [key, child] of before) if (!children.has(key)) child.remove();
  let next = parent.firstChild;
  for (const child of children.values()) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
  if (focused instanceof HTMLElement && parent.contains(focused)) focused.focus({ preventScroll: true });
  keptChildren.set(parent, children);
  return children;
}

/**
 * A table whose first column is a name and whose others are figures.
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const head = headings.map((each) => element("th", { scope: "col" }, each));
  const body = rows.map((row) => row.map((each) => element("td", {}, each))).map((cells) => element("tr", {}, cells));
  return element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, body));
}

/**
 * A section that is built when it is first opened.
 * @param {Child | Child[]} summary
 * @param {() => Child | Child[]} content
 */
export function disclosure(summary, content, open = false) {
  const body = element("div");
  const made = element("details", {}, element("summary", {}, summary), body);
  const build = () => body.hasChildNodes() || fill(body, content());
  made.addEventListener("toggle", build);
  made.open = open;
  if (open) build();
  return made;
}

/**
 * Shows a list of any length, fifty items at a time.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => Child} show
 * @returns {Child[]}
 */
export function inBatches(items, show, from = 0) {
  const end = from + 50;
  const shown = items.slice(from, end).map((item, index) => show(item, from + index));
  if (end >= items.length) return shown;
  const rest = element("div", { tabindex: -1 });
  const reveal = () => {
    fill(rest, inBatches(items, show, end));
    rest.focus({ preventScroll: true });
  };
  rest.append(button({}, reveal, `Show more (${items.length - end} left)`));
  return [...shown, rest];
}

/**
 * A headline figure.
 * @param {string} label
 * @param {string} value
 * @param {string} remark
 */
export function tile(label, value, remark) {
  const figure = element("dd", {}, element("b", {}, value), " ", element("span", {}, remark));
  return element("div", { class: "tile" }, element("dt", {}, label), figure);
}

/** @param {string} colour The name of a colour in colours.css. */
export function swatch(colour) {
  const made = element("span", { class: "swatch" });
  made.style.background = `var(--${colour})`;
  return made;
}

/**
 * Calls the action for a key, in place of what the browser would do.
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
