// Paints one frame's map. A cell fills from the bottom, and a pinned one has a dot, so neither rests on colour alone.
import { gutter } from "./map_layout.js";
import { themeColour } from "./theme.js";

/**
 * @param {CanvasRenderingContext2D} context
 * @param {import("./map_layout.js").MapLayout} layout
 */
function paintAddresses(context, layout) {
  context.fillStyle = themeColour("muted");
  context.font = "11px ui-monospace, monospace";
  context.textBaseline = "middle";
  const step = Math.ceil(36 / layout.side) * layout.columns;
  for (let slot = 0; slot < layout.slots.length; slot += step) {
    const cell = layout.slots[slot] < 0 ? layout.slots[slot + 1] : layout.slots[slot];
    context.fillText(layout.address(cell), 0, layout.corner(slot).y + Math.max(6, layout.side / 2), gutter - 8);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./map_layout.js").MapLayout} layout
 * @param {import("./recording.js").Recording} recording
 * @param {boolean} bySite
 */
export function paintMap(canvas, layout, recording, bySite) {
  const [width, height] = [gutter + layout.columns * layout.side, Math.max(12, layout.rows * layout.side)];
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  paintAddresses(context, layout);

  /** @type {Record<string, string>} */
  const colours = {};
  /** @type {(colour: string, x: number, y: number, across: number, down: number) => void} */
  const paint = (colour, x, y, across, down) => {
    context.fillStyle = colours[colour] ??= themeColour(colour);
    context.fillRect(x, y, across, down);
  };
  const { map } = recording.frame;
  const stressed = recording.site?.id;
  const side = layout.side - (layout.side > 20 ? 2 : 1);
  const dot = Math.max(2, Math.round(side / 5));
  layout.slots.forEach((cell, slot) => {
    if (cell < 0) return;
    const { x, y } = layout.corner(slot);
    const [old, young] = [map.old[cell], map.young[cell]];
    context.globalAlpha = stressed && map.site[cell] !== stressed ? 0.2 : 1;
    paint(map.pinned[cell] ? "pinned" : "free", x, y, side, side);
    if (!old && !young) return;
    // A single survivor must still show.
    const used = Math.min(
      side,
      Math.max(bySite || (old && young) ? 2 : 1, Math.round((side * (old + young)) / map.cell_bytes)),
    );
    const oldPart = old && young ? Math.min(used - 1, Math.ceil((used * old) / (old + young))) : old && used;
    const own = bySite && recording.siteColour(map.site[cell]);
    paint(own || "young", x, y + side - used, side, used - oldPart);
    paint(own || "old", x, y + side - oldPart, side, oldPart);
    if (map.pinned[cell]) paint("pin", x + Math.floor((side - dot) / 2), y + Math.floor(side / 4), dot, dot);
  });
}
