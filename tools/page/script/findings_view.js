// The searchable list of findings, beside the one that is selected.
import { choice, element, fill, onKeys } from "./elements.js";
import { findingBadge, findingDetail } from "./finding_detail.js";
import { LongList } from "./long_list.js";
import { overview } from "./overview.js";
import { matchingFindings } from "./search.js";
import { counted, findingCategory, findingTitle, heldAmount, numberText, originText } from "./wording.js";

/** @type {Record<string, string>} */
const emptyReportText = {
  clean: "No findings. The whole check was made.",
  failed: "No findings, but the errors above fail the check.",
  incomplete: "No findings, but part of the check could not be made.",
  not_checked: "Nothing was checked, because tracking was off.",
};

/** @param {Finding} finding */
function findingRow(finding) {
  return [
    element("div", {}, findingBadge(finding), " ", element("b", {}, findingTitle(finding))),
    element("div", { class: "function muted" }, originText(finding)),
  ];
}

/**
 * @param {Finding[]} findings
 * @param {keyof Amount} measure
 */
function largestFirst(findings, measure) {
  const sized = findings.map((finding) => ({ finding, size: finding.size[measure] + heldAmount(finding)[measure] }));
  return sized.sort((a, b) => b.size - a.size).map((each) => each.finding);
}

/**
 * @param {HTMLElement} panel
 * @param {LeakReport} report
 * @returns {(finding: Finding) => void} Selects a finding.
 */
export function findingsView(panel, report) {
  const { findings } = report;
  if (!findings.length) {
    fill(panel, overview(report), element("p", { class: "card empty" }, emptyReportText[report.verdict]));
    return () => {};
  }
  const detail = element("article", { id: "finding", class: "card", tabindex: 0, "aria-label": "Selected finding" });
  const list = new LongList("finding-list", "Findings", findingRow, (finding) => {
    fill(detail, finding ? findingDetail(finding) : element("p", { class: "empty" }, "No finding matches."));
    detail.scrollTop = 0;
  });
  const hint = "Search functions, files, kinds  ( / )";
  const query = element("input", { id: "search", type: "search", placeholder: hint, "aria-label": "Search findings" });
  const tally = element("span", { id: "tally", class: "muted", role: "status" });
  const show = choice("show", "Show", ["all", "failing", ...new Set(findings.map(findingCategory))], update);
  const order = choice("order", "Order", ["failing first", "bytes", "count"], update);

  function update() {
    const wanted = show.select.value;
    let shown = matchingFindings(findings, query.value).filter(
      (each) => wanted === "all" || (wanted === "failing" ? each.fails : findingCategory(each) === wanted),
    );
    const measure = order.select.value;
    if (measure === "bytes" || measure === "count") shown = largestFirst(shown, measure);
    fill(
      tally,
      shown.length < findings.length && `${numberText(shown.length)} of `,
      counted(findings.length, "finding"),
    );
    list.show(shown);
  }

  query.addEventListener("input", update);
  onKeys(query, { ArrowDown: () => list.node.focus(), Enter: () => list.node.focus() });
  onKeys(list.node, { Enter: () => detail.focus() });
  onKeys(detail, { Escape: () => list.node.focus() });
  const toolbar = element("div", { class: "toolbar" }, query, show.node, order.node, tally);
  fill(panel, overview(report), toolbar, element("div", { class: "findings" }, list.node, detail));
  update();

  return (finding) => {
    query.value = "";
    show.select.selectedIndex = order.select.selectedIndex = 0;
    update();
    list.select(findings.indexOf(finding));
    list.node.focus();
  };
}
