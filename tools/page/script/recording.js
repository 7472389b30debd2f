// A recording's frames and sites, and the ones that the address has chosen.
import { address } from "./address.js";
import { distinctNames } from "./names.js";
import { byTrend, trendOf } from "./trend.js";
import { isMemory } from "./wording.js";

/** How many sites have a colour of their own in colours.css. */
export const siteColours = 6;

/**
 * What a site or a kind has live in each frame of the run. Where a frame's list was cut short before it, that is at
 * most all that is unlisted.
 * @typedef {{amounts: (Amount & {unlisted?: boolean})[], hasBytes: boolean}} Course
 */

/**
 * What is unlisted is null or, if it is too little to show beside the peak, 0.
 * @param {Course} course
 * @param {keyof Amount} measure
 */
export function courseValues({ amounts }, measure) {
  const peak = Math.max(...amounts.map((each) => (each.unlisted ? 0 : each[measure])));
  return amounts.map((each) => (!each.unlisted ? each[measure] : each[measure] > peak / 10 ? null : 0));
}

export class Recording {
  /** @type {HeapFrame[]} */
  frames = [];
  /** @type {Map<number, Site>} */
  sites = new Map();
  ended = false;
  dropped = 0;
  /** The position of the run's last frame. In any later one, the program is emptying its heap to exit. */
  end = 0;
  /** @type {Map<number, string>} */
  #names;
  /** @type {Map<number, string>} */
  #colours = new Map();

  /** @param {RecordingLine[]} lines The header comes first. */
  constructor(lines) {
    this.header = /** @type {RecordingHeader} */ (lines[0]);
    for (const line of lines) {
      if (line.type === "site") this.sites.set(line.id, line);
      if (line.type === "frame") this.frames.push(line);
      if (line.type === "frame" || line.type === "end") this.dropped = line.dropped;
      if (line.type === "end") this.ended = true;
      if (line.type === "work") this.end = line.last_position;
    }
    this.run = this.frames.slice(0, this.end + 1);
    this.seconds = this.run.map((frame) => frame.time_ms / 1000);
    const sites = [...this.sites.values()];
    this.#names = new Map(distinctNames(sites).map((name, at) => [sites[at].id, name]));
    this.courses = this.coursesOf((frame) => frame.sites.map((each) => [each.site, each, this.sites.get(each.site)]));
    this.#giveColours(true);
    this.#giveColours(false);
  }

  get position() {
    const wanted = parseInt(address.get("frame"));
    const found = this.frames.findIndex((frame) => frame.number >= wanted);
    return found < 0 ? this.end : found;
  }

  get frame() {
    return this.frames[this.position];
  }

  /** The chosen site. */
  get site() {
    return this.sites.get(Number(address.get("site")));
  }

  /**
   * @param {number} position
   * @param {"go" | "adjust"} [how]
   */
  seek(position, how = "adjust") {
    // With no source, the flame graph shows this frame.
    if (this.frames[position]) address[how]({ frame: this.frames[position].number, source: "" });
  }

  /**
   * Chooses a site, or none if it is 0 or was chosen already.
   * @param {number} id
   */
  toggle(id) {
    address.go({ site: id && id !== this.site?.id ? id : "" });
  }

  /**
   * The position of the last frame of the run at which `measure` is highest.
   * @param {(frame: HeapFrame) => number} measure
   */
  peak(measure) {
    const values = this.run.map(measure);
    return values.lastIndexOf(Math.max(...values));
  }

  /** @param {number} id */
  siteText(id) {
    return this.#names.get(id) ?? "unknown site";
  }

  /** @param {number} id */
  siteColour(id) {
    return this.#colours.get(id) ?? "site-other";
  }

  /**
   * @template Key
   * @param {(frame: HeapFrame) => [Key, Amount, {resource: string} | undefined][]} list
   */
  coursesOf(list) {
    const lists = this.run.map(list);
    const unlisted = lists.map((entries, at) => {
      /** @param {keyof Amount} measure */
      const rest = (measure) =>
        Math.max(
          0,
          entries.reduce((sum, each) => sum - each[1][measure], this.run[at].live[measure]),
        );
      return { count: rest("count"), bytes: rest("bytes"), unlisted: rest("count") > 0 };
    });
    /** @type {Map<Key, Course>} */
    const courses = new Map();
    lists.forEach((entries, at) => {
      for (const [key, amount, kind] of entries) {
        const course = courses.get(key) ?? { amounts: [...unlisted], hasBytes: false };
        course.amounts[at] = amount;
        course.hasBytes ||= !kind || isMemory(kind, amount);
        courses.set(key, course);
      }
    });
    return courses;
  }

  /**
   * Up to half go to the sites that grow fastest, and the rest to those that at some time hold or pin the most.
   * @param {boolean} withBytes Sites with and without share no chart, so each sort has all the colours.
   */
  #giveColours(withBytes) {
    /** @type {Map<number, number>} */
    const pinned = new Map();
    for (const { site, pages } of this.run.flatMap((frame) => frame.fragmentation.sites)) {
      pinned.set(site, Math.max(pinned.get(site) ?? 0, pages * this.header.page_size));
    }
    const sites = [...this.courses]
      .filter(([, course]) => course.hasBytes === withBytes)
      .map(([id, course]) => {
        const trend = trendOf(courseValues(course, withBytes ? "bytes" : "count"), this.seconds);
        return { id, trend, weight: Math.max(trend.peak, pinned.get(id) ?? 0) };
      });
    const growing = sites.filter((each) => each.trend.rate).sort(byTrend);
    const leading = new Set([...growing.slice(0, siteColours / 2), ...sites.sort((a, b) => b.weight - a.weight)]);
    [...leading].slice(0, siteColours).forEach(({ id }, rank) => this.#colours.set(id, `site-${rank}`));
  }
}
