// What is on show, kept after the # of the address: "#findings?finding=ID&search=WORDS". Views change it and follow it.

/** @typedef {Record<string, string | number>} Changes An empty value removes its name. */

// A browser may refuse more than 100 writes in 10 seconds, which Play or a held key would make.
const writeBurst = 45;
const writeInterval = 200;

class Address extends EventTarget {
  #values = new URLSearchParams();
  /** The names that the latest step adjusted. */
  #adjusting = "";
  #timer = 0;
  #allowance = { writes: 0, time: -Infinity };

  constructor() {
    super();
    this.#read();
    addEventListener("hashchange", () => this.#read());
  }

  /** @param {string} name */
  get(name) {
    return this.#values.get(name) ?? "";
  }

  /**
   * A step that Back undoes.
   * @param {Changes} changes
   */
  go(changes) {
    this.#change(changes, true, "");
  }

  /**
   * The same, but a run of changes to one thing, as by typing or dragging, is one step.
   * @param {Changes} changes
   */
  adjust(changes) {
    const names = Object.keys(changes).join();
    this.#change(changes, names !== this.#adjusting, names);
  }

  /**
   * What follows from the latest step, and is part of it.
   * @param {Changes} changes
   */
  amend(changes) {
    this.#change(changes, false, this.#adjusting);
  }

  /**
   * Calls `action` now, when the present view is shown again, and when one of `names` changes while it is.
   * @param {string[]} names
   * @param {() => void} action
   */
  watch(names, action) {
    const view = this.get("view");
    let seen = "";
    const look = () => {
      const now = JSON.stringify(names.map((name) => this.get(name)));
      if (this.get("view") !== view) {
        seen = "";
      } else if (now !== seen) {
        seen = now;
        action();
      }
    };
    this.addEventListener("change", look);
    look();
  }

  get #hash() {
    const rest = new URLSearchParams(this.#values);
    rest.delete("view");
    return `#${encodeURIComponent(this.get("view"))}${String(rest) && `?${rest}`}`;
  }

  #read() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.#adjusting = "";
    const [view, ...rest] = location.hash.slice(1).split("?");
    this.#values = new URLSearchParams(rest.join("?"));
    this.#values.set("view", view);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @param {Changes} changes
   * @param {boolean} isStep
   * @param {string} adjusting
   */
  #change(changes, isStep, adjusting) {
    const before = this.#hash;
    for (const [name, value] of Object.entries(changes)) {
      if (value === "") this.#values.delete(name);
      else this.#values.set(name, String(value));
    }
    if (this.#hash === before) return;
    this.#adjusting = adjusting;
    if (isStep && this.#mayWrite(0)) {
      if (this.#timer) history.replaceState(null, "", before);
      history.pushState(null, "", this.#hash);
    } else if (!this.#timer) {
      this.#replace();
    }
    this.dispatchEvent(new Event("change"));
  }

  #replace() {
    this.#timer = this.#mayWrite(15) ? 0 : setTimeout(() => this.#replace(), writeInterval);
    if (!this.#timer) history.replaceState(null, "", this.#hash);
  }

  /** @param {number} reserve The writes to leave for steps. */
  #mayWrite(reserve) {
    const time = performance.now();
    const writes = Math.min(writeBurst, this.#allowance.writes + (time - this.#allowance.time) / writeInterval);
    if (writes < reserve + 1) return false;
    this.#allowance = { writes: writes - 1, time };
    return true;
  }
}

export const address = new Address();
