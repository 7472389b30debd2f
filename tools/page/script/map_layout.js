// Where each cell of a heap map goes on the screen.

/** The width of the addresses to the left of the cells, in pixels. */
export const gutter = 112;

/**
 * The slots that a map takes: its cells, and an empty one between each two ranges.
 * @param {HeapMap} map
 */
export function slotCount(map) {
  return map.site.length + Math.max(0, map.ranges.length - 1);
}

export class MapLayout {
  /** @type {number[]} The cell in each slot, or -1 between ranges. */
  slots = [];
  #map;

  /**
   * @param {HeapMap} map
   * @param {number} room The slots to leave room for. Frames that share it hold still when they are played.
   * @param {number} width
   * @param {number} height The most to use, if cells can be that small.
   */
  constructor(map, room, width, height) {
    this.#map = map;
    let cell = 0;
    for (const range of map.ranges) {
      if (cell) this.slots.push(-1);
      for (let left = range.cells; left > 0; left--) this.slots.push(cell++);
    }
    /** The side of a slot, in pixels. */
    this.side = 41;
    do {
      this.side--;
      this.columns = Math.max(1, Math.floor((width - gutter) / this.side));
      this.rows = Math.max(1, Math.ceil(room / this.columns));
    } while (this.side > 8 && this.rows * this.side > height);
  }

  /** @param {number} slot */
  corner(slot) {
    return { x: gutter + (slot % this.columns) * this.side, y: Math.floor(slot / this.columns) * this.side };
  }

  /**
   * The slot at a point, or -1 if no cell is there.
   * @param {number} x
   * @param {number} y
   */
  slotAt(x, y) {
    const column = Math.floor((x - gutter) / this.side);
    const slot = Math.floor(y / this.side) * this.columns + column;
    return column >= 0 && column < this.columns && this.slots[slot] >= 0 ? slot : -1;
  }

  /** @param {number} cell */
  address(cell) {
    let index = cell;
    for (const { start, cells } of this.#map.ranges) {
      if (index < cells) return `0x${(BigInt(start) + BigInt(index) * BigInt(this.#map.cell_bytes)).toString(16)}`;
      index -= cells;
    }
    return "";
  }
}
