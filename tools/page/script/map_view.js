// The heap map at one time, with the sites that pin its pages and the sites that fill it.
import { button, choice, element, fill, swatch, table, tile } from "./elements.js";
import { MapCanvas } from "./map_canvas.js";
import { stackView } from "./stack.js";
import { timeSlider } from "./time_slider.js";
import { bytesText, counted, numberText, percentText, secondsText } from "./wording.js";

/** @param {import("./recording.js").Recording} recording */
function frameTiles({ frame, header }) {
  const { pages, bytes, pinned } = frame.fragmentation;
  const touched = pages * header.page_size;
  return [
    tile("Live", bytesText(frame.live.bytes), `in ${counted(frame.live.count, "resource")}`),
    tile("Pages touched", bytesText(touched), `${percentText(bytes, touched)} full`),
    tile("Pages pinned", bytesText(pinned * header.page_size), counted(pinned, "page")),
    tile("RSS", frame.rss ? bytesText(frame.rss) : "unknown", ""),
  ];
}

/**
 * @param {import("./recording.js").Recording} recording
 * @param {boolean} bySite
 */
function mapLegend({ frame, header }, bySite) {
  /** @type {(colour: string, meaning: string) => Node} */
  const entry = (colour, meaning) => element("span", {}, swatch(colour), meaning);
  const ages = [entry("young", `young (under ${secondsText(header.young_ms / 1000)})`), entry("old", "old")];
  return [
    ...(bySite ? [element("span", {}, "colours as in the tables"), entry("site-other", "other sites")] : ages),
    entry("free", "free"),
    element("span", {}, element("span", { class: "swatch pinned" }), "pinned"),
    element("span", {}, `A cell is ${bytesText(frame.map.cell_bytes)}. Blanks separate address ranges.`),
  ];
}

/**
 * @param {HTMLElement} panel
 * @param {import("./recording.js").Recording} recording
 */
export function mapView(panel, recording) {
  const tiles = element("dl", { class: "tiles" });
  const legend = element("p", { class: "legend" });
  const pinning = element("section", { id: "pinning", class: "card" });
  const largest = element("section", { id: "largest", class: "card" });
  const selected = element("section", { id: "site", class: "card" });
  const map = new MapCanvas(recording, stress);
  const colouring = choice("colouring", "Colour by", ["age", "site"], update);

  /** @param {number} id */
  function stress(id) {
    map.style.stressed = id === map.style.stressed ? 0 : id;
    const site = recording.sites.get(map.style.stressed);
    fill(selected, site && [element("h2", {}, "Acquired at"), stackView(site.stack, site.lead)]);
    update();
  }

  /**
   * @param {string} list
   * @param {number} id
   */
  function siteButton(list, id) {
    const text = recording.siteText(id);
    const attributes = { id: `${list}-${id}`, class: "link", title: text, "aria-pressed": id === map.style.stressed };
    return button(attributes, () => stress(id), map.style.bySite && swatch(recording.siteColour(id)), text);
  }

  function update() {
    const { fragmentation, sites } = recording.frame;
    const focused = document.activeElement?.id;
    map.style.bySite = colouring.select.value === "site";
    fill(tiles, frameTiles(recording));
    fill(legend, mapLegend(recording, map.style.bySite));
    const pins = fragmentation.sites.map((each) => [
      siteButton("pinning", each.site),
      numberText(each.pages),
      bytesText(each.bytes),
    ]);
    const meaning = "A pinned page is at most a quarter full. Its survivors keep it from going back to the system.";
    fill(
      pinning,
      element("h2", {}, "Who pins pages"),
      element("p", { class: "muted" }, pins.length ? meaning : "No page is pinned."),
      pins.length > 0 && table(["Site", "Pages", "Live"], pins),
    );
    const rows = sites
      .filter((each, index) => index < 10 || recording.leading.includes(each.site))
      .map((each) => [siteButton("largest", each.site), numberText(each.count), bytesText(each.bytes)]);
    fill(largest, rows.length > 0 && [element("h2", {}, "Largest sites"), table(["Site", "Count", "Live"], rows)]);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    map.draw();
  }

  recording.addEventListener("seek", update);
  const heading = element("div", { class: "toolbar" }, map.readout, colouring.node);
  const picture = element("section", { class: "card" }, heading, map.node, legend);
  const side = element("div", { class: "side" }, pinning, selected, largest);
  fill(panel, tiles, timeSlider("time", recording), element("div", { class: "heap" }, picture, side));
  update();
}
