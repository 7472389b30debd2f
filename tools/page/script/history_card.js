// A chart of a few histories, over a table of all of them that can be sorted and searched.
import { address } from "./address.js";
import { lineChart, sparkline } from "./charts.js";
import { button, element, fill, keepChildren, swatch } from "./elements.js";
import { matcher } from "./search.js";
import { byTrend } from "./trend.js";

/**
 * @typedef {object} Figure
 * @property {string} text
 * @property {number} value
 *
 * @typedef {object} RowParts
 * @property {import("./trend.js").Trend} trend
 * @property {Figure[]} figures One for each heading. The first is the trend.
 * @property {() => string} [searched] In lower case. Without it, no search hides the row.
 * @property {() => void} [choose]
 * @property {() => Node[] | false} [detail] What goes under the row, if it is the chosen one.
 *
 * @typedef {import("./charts.js").Line & RowParts} HistoryRow
 *
 * @typedef {object} Histories
 * @property {string} id
 * @property {string} title
 * @property {string[]} headings
 * @property {HistoryRow[]} rows
 * @property {boolean} bytes
 * @property {(x: number) => string} positionText
 * @property {boolean} [inOrder] The rows are few, and stay as they are.
 */

const plottedRows = 6;

/** @param {HistoryRow} row */
function historyRow(row) {
  const name = [swatch(row.colour), row.label];
  const first = row.choose ? button({ class: "link" }, row.choose, ...name) : name;
  const cells = [first, null, ...row.figures.map((each) => each.text)].map((each) => element("td", {}, each));
  return element("tr", { class: row.trend.rate ? "grows" : "" }, cells);
}

/**
 * Scrolls so that `change` does not move the focused control.
 * @param {() => void} change
 */
function holdingFocusStill(change) {
  const focused = document.activeElement;
  const top = focused?.getBoundingClientRect().top ?? 0;
  change();
  focused?.closest("main")?.scrollBy(0, focused.getBoundingClientRect().top - top);
}

/**
 * @param {Histories} histories
 * @param {() => boolean} fitsPeaks
 */
export function historyCard({ id, title, headings, rows, bytes, positionText, inOrder }, fitsPeaks) {
  const heads = headings.map((heading) => {
    const sort = () => address.go({ sort: heading.toLowerCase() });
    return element("th", { scope: "col" }, inOrder ? heading : button({ class: "sort" }, sort, heading));
  });
  const body = element("tbody");
  const head = element("thead", {}, element("tr", {}, element("td"), element("td"), heads));
  const chart = element("div");
  const more = button({ class: "more" }, () => {
    room += 50;
    update();
  });
  const none = element("p", { class: "muted" }, "Nothing here matches.");
  let room = 12;

  function update() {
    const column = headings.findIndex((each) => each.toLowerCase() === address.get("sort"));
    heads.forEach((each, at) => (each.ariaSort = !inOrder && at === Math.max(column, 0) ? "descending" : null));
    const query = address.get("sites");
    const matches = matcher(query);
    const found = rows.filter((row) => !query || !row.searched || matches(row.searched()));
    if (!inOrder)
      found.sort((a, b) => (column > 0 && b.figures[column].value - a.figures[column].value) || byTrend(a, b));
    const details = new Map(found.map((row) => [row, row.detail?.()]));
    const shown = found.filter((row, at) => at < room || details.get(row));
    const lines = shown.filter((row, at) => at < plottedRows || details.get(row));
    const growing = inOrder ? [] : lines.filter((row) => row.trend.rate);
    fill(chart, lines.length > 0 && lineChart({ title, lines, bytes, positionText, growing, fitsPeaks: fitsPeaks() }));

    body.querySelector(".detail")?.remove();
    for (const [row, node] of keepChildren(body, shown, historyRow)) {
      const detail = details.get(row);
      fill(node.cells[1], sparkline(row, lines.indexOf(row)));
      if (row.detail) node.querySelector("button")?.setAttribute("aria-expanded", String(Boolean(detail)));
      if (detail) node.after(element("tr", { class: "detail" }, element("td", { colspan: node.cells.length }, detail)));
    }
    more.hidden = shown.length === found.length;
    none.hidden = found.length > 0;
    fill(more, `Show more (${found.length - shown.length} left)`);
  }

  update();
  const content = [element("h2", {}, title), chart, element("table", {}, head, body), more, none];
  return { node: element("section", { id, class: "card history" }, content), update: () => holdingFocusStill(update) };
}
