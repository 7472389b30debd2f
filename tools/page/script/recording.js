// A recording's frames and sites, and the frame that the views show.
import { originText } from "./wording.js";

/** How many sites have a colour of their own in colours.css. */
export const siteColours = 6;

export class Recording extends EventTarget {
  /** @type {HeapFrame[]} */
  frames = [];
  /** @type {Map<number, Site>} */
  sites = new Map();
  ended = false;
  dropped = 0;

  /** @param {RecordingLine[]} lines The header comes first. */
  constructor(lines) {
    super();
    this.header = /** @type {RecordingHeader} */ (lines[0]);
    for (const line of lines) {
      if (line.type === "site") this.sites.set(line.id, line);
      if (line.type === "frame") this.frames.push(line);
      if (line.type === "frame" || line.type === "end") this.dropped = line.dropped;
      if (line.type === "end") this.ended = true;
    }
    /** The sites that at some time hold or pin the most memory, largest first. */
    this.leading = this.#rankSites().slice(0, siteColours);
    // The last frame is often taken after the program has released everything.
    this.position = this.frames.length - 1;
    while (this.position > 0 && !this.frame.map.site.length) this.position--;
  }

  get frame() {
    return this.frames[this.position];
  }

  /** @param {number} position */
  seek(position) {
    this.position = position;
    this.dispatchEvent(new Event("seek"));
  }

  /**
   * The position of the last frame at which `measure` is highest.
   * @param {(frame: HeapFrame) => number} measure
   */
  peak(measure) {
    const values = this.frames.map(measure);
    return values.lastIndexOf(Math.max(...values));
  }

  /** @param {number} id */
  siteText(id) {
    const site = this.sites.get(id);
    return site ? originText(site) : "unknown site";
  }

  /** @param {number} id */
  siteColour(id) {
    const rank = this.leading.indexOf(id);
    return rank < 0 ? "site-other" : `site-${rank}`;
  }

  /**
   * What each site has live in each frame; null where a frame's list was cut short before that site.
   * @returns {Map<number, (Amount | null)[]>}
   */
  histories() {
    const unlisted = this.frames.map(({ sites, live }) =>
      sites.reduce((sum, each) => sum + each.count, 0) < live.count ? null : { count: 0, bytes: 0 },
    );
    const histories = new Map();
    this.frames.forEach((frame, index) => {
      for (const each of frame.sites) {
        if (!histories.has(each.site)) histories.set(each.site, [...unlisted]);
        histories.get(each.site)[index] = each;
      }
    });
    return histories;
  }

  #rankSites() {
    /** @type {Map<number, number>} */
    const peaks = new Map();
    /** @type {(site: number, bytes: number) => unknown} */
    const raise = (site, bytes) => peaks.set(site, Math.max(peaks.get(site) ?? 0, bytes));
    for (const frame of this.frames) {
      for (const { site, bytes } of frame.sites) raise(site, bytes);
      for (const { site, pages } of frame.fragmentation.sites) raise(site, pages * this.header.page_size);
    }
    return [...peaks].sort((a, b) => b[1] - a[1]).map(([site]) => site);
  }
}
