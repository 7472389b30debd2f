// The views, one at a time. Each is built when it is first shown.
import { address } from "./address.js";
import { button, byId, element, fill, onKeys } from "./elements.js";

export class Tabs {
  /** @type {{name: string, tab: HTMLElement, panel: HTMLElement, build: (panel: HTMLElement) => void}[]} */
  #views = [];
  #current = -1;

  constructor() {
    /** @param {number} index */
    const focus = (index) => {
      const { name, tab } = this.#views[(index + this.#views.length) % this.#views.length];
      address.go({ view: name });
      tab.focus();
    };
    onKeys(byId("tabs"), {
      ArrowLeft: () => focus(this.#current - 1),
      ArrowRight: () => focus(this.#current + 1),
      Home: () => focus(0),
      End: () => focus(-1),
    });
    document.addEventListener("keydown", (event) => {
      const typing = event.target instanceof HTMLInputElement && event.target.type === "search";
      if (typing || event.altKey || event.ctrlKey || event.metaKey) return;
      const search = this.#views[this.#current]?.panel.querySelector("input[type=search]");
      if (event.key === "/" && search instanceof HTMLElement) search.focus();
      else if (this.#views[Number(event.key) - 1]) focus(Number(event.key) - 1);
      else return;
      event.preventDefault();
    });
  }

  /**
   * @param {string} name
   * @param {string} label
   * @param {(panel: HTMLElement) => void} build
   */
  add(name, label, build) {
    const attributes = { id: `tab-${name}`, role: "tab", "aria-controls": `view-${name}` };
    const tab = button(
      { ...attributes, "aria-keyshortcuts": this.#views.length + 1 },
      () => address.go({ view: name }),
      label,
    );
    const panel = element("div", { id: `view-${name}`, role: "tabpanel", "aria-labelledby": tab.id });
    byId("tabs").append(tab);
    byId("views").append(panel);
    this.#views.push({ name, tab, panel, build });
  }

  /**
   * Follows the address from now on.
   * @param {string} usual The view for an address that names none. If there is no such view, it is the first.
   */
  start(usual) {
    /** @param {string} name */
    const find = (name) => this.#views.findIndex((view) => view.name === name);
    const follow = () => {
      const index = find(address.get("view"));
      if (index < 0) address.amend({ view: this.#views[Math.max(0, find(usual))].name });
      else if (index !== this.#current) this.#show(index);
    };
    if (!this.#views.length) return;
    address.addEventListener("change", follow);
    follow();
  }

  /** @param {number} index */
  #show(index) {
    this.#current = index;
    const shown = this.#views[index];
    for (const view of this.#views) {
      view.tab.setAttribute("aria-selected", String(view === shown));
      view.tab.tabIndex = view === shown ? 0 : -1;
      view.panel.hidden = view !== shown;
    }
    byId("views").scrollTop = 0;
    try {
      if (!shown.panel.hasChildNodes()) shown.build(shown.panel);
    } catch (error) {
      fill(shown.panel, element("p", { class: "notice failed" }, `This view could not be drawn: ${error}`));
      reportError(error);
    }
  }
}
