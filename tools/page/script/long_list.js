// A list box that keeps only the rows in view in the document, so its length costs nothing.
import { element, fill, onKeys } from "./elements.js";

const rowHeight = 54;

/** @template Item */
export class LongList {
  /** @type {Item[]} */
  #items = [];
  #selected = -1;
  #rows = element("div", { role: "presentation" });
  #showRow;
  #chosen;

  /**
   * @param {string} id
   * @param {string} label
   * @param {(item: Item) => Node[]} showRow
   * @param {(item: Item, clicked: boolean) => void} chosen Is to mark the item.
   */
  constructor(id, label, showRow, chosen) {
    this.#showRow = showRow;
    this.#chosen = chosen;
    this.node = element("div", { id, class: "list", role: "listbox", "aria-label": label, tabindex: 0 }, this.#rows);
    this.node.addEventListener("scroll", () => this.#draw());
    this.node.addEventListener("click", (event) => {
      const index = Math.floor((event.clientY - this.#rows.getBoundingClientRect().top) / rowHeight);
      if (event.target !== this.node) this.#choose(index, true);
    });
    new ResizeObserver(() => this.#draw()).observe(this.node);
    const screenful = () => Math.max(1, Math.floor(this.node.clientHeight / rowHeight));
    onKeys(this.node, {
      ArrowDown: () => this.#choose(this.#selected + 1),
      ArrowUp: () => this.#choose(this.#selected - 1),
      PageDown: () => this.#choose(this.#selected + screenful()),
      PageUp: () => this.#choose(this.#selected - screenful()),
      Home: () => this.#choose(0),
      End: () => this.#choose(Infinity),
    });
  }

  /**
   * Call `mark` next.
   * @param {Item[]} items
   */
  show(items) {
    this.#items = items;
    this.#rows.style.height = `${items.length * rowHeight}px`;
  }

  /** @param {Item | undefined} item */
  mark(item) {
    this.#selected = item === undefined ? -1 : this.#items.indexOf(item);
    const top = this.#selected * rowHeight;
    this.node.scrollTop = Math.min(top, Math.max(this.node.scrollTop, top + rowHeight - this.node.clientHeight));
    this.#draw();
  }

  /** @param {number} index */
  #choose(index, clicked = false) {
    if (this.#items.length) this.#chosen(this.#items[Math.min(Math.max(index, 0), this.#items.length - 1)], clicked);
  }

  #draw() {
    const first = Math.max(0, Math.floor(this.node.scrollTop / rowHeight) - 4);
    const shown = this.#items.slice(first, first + Math.ceil(this.node.clientHeight / rowHeight) + 8);
    this.node.removeAttribute("aria-activedescendant");
    const rows = shown.map((item, offset) => {
      const index = first + offset;
      const selected = index === this.#selected;
      const place = { "aria-selected": selected, "aria-posinset": index + 1, "aria-setsize": this.#items.length };
      const row = element("div", { id: `${this.node.id}-${index}`, role: "option", ...place }, this.#showRow(item));
      Object.assign(row.style, { top: `${index * rowHeight}px`, height: `${rowHeight}px` });
      if (selected) this.node.setAttribute("aria-activedescendant", row.id);
      return row;
    });
    fill(this.#rows, rows);
  }
}
