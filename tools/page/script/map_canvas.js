// The heap map, with a cursor that follows the pointer and the arrow keys.
import { element, fill, onKeys } from "./elements.js";
import { MapLayout, slotCount } from "./map_layout.js";
import { paintMap } from "./map_paint.js";
import { onThemeChange } from "./theme.js";
import { bytesText, counted, percentText } from "./wording.js";

export class MapCanvas {
  bySite = false;
  #canvas = element("canvas", {
    id: "heap-map",
    role: "application",
    tabindex: 0,
    "aria-label": "Heap map; arrows move",
  });
  #ring = element("div", { id: "map-cursor", hidden: "" });
  node = element("div", { class: "map" }, this.#canvas, this.#ring);
  readout = element("div", { id: "cell", class: "readout", role: "status" });
  #slot = -1;
  #recording;
  #layout;

  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    this.#recording = recording;
    this.#layout = this.#layOut();
    /** @param {MouseEvent} event */
    const follow = (event) => this.#point(this.#layout.slotAt(event.offsetX, event.offsetY));
    const choose = () => recording.toggle(recording.frame.map.site[this.#layout.slots[this.#slot]] ?? 0);
    this.#canvas.addEventListener("pointermove", follow);
    this.#canvas.addEventListener("click", (event) => {
      follow(event);
      choose();
    });
    this.#canvas.addEventListener("focus", () => this.#point(Math.max(0, this.#slot)));
    onKeys(this.#canvas, {
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      ArrowUp: () => this.#step(-this.#layout.columns),
      ArrowDown: () => this.#step(this.#layout.columns),
      Home: () => this.#point(0),
      End: () => this.#point(this.#layout.slots.length - 1),
      PageUp: () => recording.seek(recording.position - 1),
      PageDown: () => recording.seek(recording.position + 1),
      Enter: choose,
      Escape: () => recording.toggle(0),
    });
    // Drawing changes the height, which must not happen while sizes are being observed.
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.node);
    onThemeChange(() => this.draw());
  }

  draw() {
    if (!this.node.clientWidth) return;
    this.#layout = this.#layOut();
    paintMap(this.#canvas, this.#layout, this.#recording, this.bySite);
    this.#point(this.#slot);
  }

  #layOut() {
    const { frame, frames } = this.#recording;
    const alike = frames.filter((each) => each.map.cell_bytes === frame.map.cell_bytes);
    const room = Math.max(...alike.map((each) => slotCount(each.map)));
    return new MapLayout(frame.map, room, this.node.clientWidth, Math.max(280, innerHeight - 310));
  }

  /** @param {number} step */
  #step(step) {
    const { slots } = this.#layout;
    let slot = this.#slot < 0 ? 0 : this.#slot + step;
    if (slots[slot] < 0) slot += Math.sign(step);
    if (slots[slot] >= 0) this.#point(slot);
    this.#ring.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} slot */
  #point(slot) {
    const { map } = this.#recording.frame;
    const cell = this.#layout.slots[slot] ?? -1;
    this.#slot = slot;
    this.#ring.hidden = cell < 0;
    if (cell < 0) {
      const hint = map.site.length ? "Point at a cell, or focus the map and use the arrows." : "No block is live.";
      fill(this.readout, element("div", { class: "muted" }, hint));
      return;
    }
    const { x, y } = this.#layout.corner(slot);
    const side = `${this.#layout.side + 1}px`;
    Object.assign(this.#ring.style, { left: `${x - 1}px`, top: `${y - 1}px`, width: side, height: side });
    const [old, young] = [map.old[cell], map.young[cell]];
    const facts = [
      this.#layout.address(cell),
      `${percentText(old + young, map.cell_bytes)} full`,
      old && `${bytesText(old)} old`,
      young && `${bytesText(young)} young`,
      map.pinned[cell] && counted(map.pinned[cell], "pinned page"),
    ];
    fill(
      this.readout,
      element("b", { class: "function" }, map.site[cell] ? this.#recording.siteText(map.site[cell]) : "free"),
      element("div", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    );
  }
}
