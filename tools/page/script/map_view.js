// The heap map at one time, with the sites that pin its pages and the sites that fill it.
import { address } from "./address.js";
import { choice } from "./controls.js";
import { button, element, fill, keepChildren, swatch, table, tile } from "./elements.js";
import { MapCanvas } from "./map_canvas.js";
import { siteDetail } from "./site_detail.js";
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
 * A card with a row for each of some sites. A row stays from frame to frame, and only its figures change.
 * @param {import("./recording.js").Recording} recording
 * @param {string} id
 * @param {string} title
 * @param {string} figure The heading of the first figure. The second is all that the site has live.
 */
function siteList(recording, id, title, figure) {
  const rows = table(["Site", figure, "Live"], []);
  const remark = element("p", { class: "muted" });
  const node = element("section", { id, class: "card" }, element("h2", {}, title), element("div", {}, rows), remark);

  /** @param {number} site */
  function makeRow(site) {
    const name = [swatch(recording.siteColour(site)), recording.siteText(site)];
    const link = button({ id: `${id}-${site}`, class: "link" }, () => recording.toggle(site), ...name);
    return element("tr", {}, element("td", {}, link), element("td"), element("td"));
  }

  /**
   * @param {Map<number, number>} figures By site.
   * @param {string} text
   */
  function show(figures, text) {
    const { frame, site: chosen } = recording;
    for (const [site, { cells }] of keepChildren(rows.tBodies[0], figures.keys(), makeRow)) {
      const live = frame.sites.find((each) => each.site === site);
      cells[0].firstElementChild?.setAttribute("aria-pressed", String(site === chosen?.id));
      fill(cells[1], numberText(figures.get(site) ?? 0));
      fill(cells[2], live ? live.bytes > 0 && bytesText(live.bytes) : "unlisted");
    }
    fill(remark, text);
  }
  return { node, show };
}

/**
 * @param {HTMLElement} panel
 * @param {import("./recording.js").Recording} recording
 */
export function mapView(panel, recording) {
  const tiles = element("dl", { class: "tiles" });
  const legend = element("p", { class: "legend" });
  const pinning = siteList(recording, "pinning", "Who pins pages", "Pages");
  const largest = siteList(recording, "largest", "Largest sites", "Count");
  const selected = element("section", { id: "site", class: "card" });
  const map = new MapCanvas(recording);
  const colouring = choice("colouring", "Colour by", ["age", "site"]);
  const heading = element("div", { class: "toolbar" }, map.readout, colouring.node);
  const picture = element("section", { class: "card" }, heading, map.node, legend);
  const side = element("div", { class: "side" }, pinning.node, largest.node);
  // The first list has room for its longest, so that the second holds still.
  const mostPinning = Math.max(...recording.frames.map((frame) => frame.fragmentation.sites.length));
  side.style.setProperty("--pinning-rows", String(Math.min(mostPinning, 6)));
  fill(panel, tiles, timeSlider("time", recording), element("div", { class: "heap" }, picture, side), selected);

  address.watch(["frame", "site", "colouring"], () => {
    const { fragmentation, sites, live } = recording.frame;
    map.bySite = colouring.value() === "site";
    side.classList.toggle("by-site", map.bySite);
    fill(tiles, frameTiles(recording));
    fill(legend, mapLegend(recording, map.bySite));
    const meaning = "A pinned page is at most a quarter full. Its survivors keep it from going back to the system.";
    pinning.show(
      new Map(fragmentation.sites.map((each) => [each.site, each.pages])),
      fragmentation.sites.length ? meaning : "No page is pinned.",
    );
    const shown = sites.filter(({ site }, index) => index < 10 || recording.siteColour(site) !== "site-other");
    const rest = shown.reduce((sum, each) => sum - each.bytes, live.bytes);
    largest.show(
      new Map(shown.map((each) => [each.site, each.count])),
      rest > 0 ? `Smaller sites hold ${bytesText(rest)}. Growth lists more.` : "",
    );
    map.draw();
  });

  address.watch(["site"], () => {
    const { site } = recording;
    if (!site) return fill(selected);
    const close = button({ class: "close", "aria-label": "Close" }, () => recording.toggle(0), "✕");
    const name = [swatch(recording.siteColour(site.id)), recording.siteText(site.id)];
    fill(selected, close, element("h2", {}, name), siteDetail(recording, site));
    // In a narrow window the card may have covered the row.
    if (side.contains(document.activeElement)) document.activeElement?.scrollIntoView({ block: "nearest" });
  });
}
