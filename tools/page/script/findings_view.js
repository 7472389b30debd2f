// The searchable list of findings, beside the one that is selected.
import { address } from "./address.js";
import { choice, searchBox } from "./controls.js";
import { button, element, fill, onKeys } from "./elements.js";
import { leadingSentence } from "./explanation.js";
import { findingBadge, findingDetail } from "./finding_detail.js";
import { addressedFinding, findingKey } from "./finding_keys.js";
import { LongList } from "./long_list.js";
import { overview } from "./overview.js";
import { matchingFindings } from "./search.js";
import { emptyReportText, findingCategory } from "./verdict.js";
import { counted, findingTitle, heldAmount, numberText, originText } from "./wording.js";

/** @param {Finding} finding */
function findingRow(finding) {
  const sentence = leadingSentence(finding);
  return [
    element("div", {}, findingBadge(finding), " ", element("b", {}, findingTitle(finding))),
    element("div", { class: "function muted" }, sentence && `${sentence} · `, originText(finding)),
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
 */
export function findingsView(panel, report) {
  const { findings } = report;
  if (!findings.length) {
    fill(panel, overview(report), element("p", { class: "card empty" }, emptyReportText(report)));
    return;
  }
  const detail = element("article", { id: "finding", class: "card", tabindex: 0, "aria-label": "Selected finding" });
  /** In a narrow window, the finding is under the list. */
  const reveal = () => detail.offsetTop > list.node.offsetTop && detail.scrollIntoView();
  const list = new LongList("finding-list", "Findings", findingRow, (finding, clicked) => {
    address[clicked ? "go" : "adjust"]({ finding: findingKey(finding) });
    if (clicked) reveal();
  });
  const back = button({ class: "back" }, () => list.node.focus(), "↑ All findings");
  const query = searchBox("search", "Search functions, files, kinds");
  const tally = element("span", { id: "tally", class: "muted", role: "status" });
  const show = choice("show", "Show", ["all", "failing", ...new Set(findings.map(findingCategory))]);
  const order = choice("order", "Order", ["failing first", "bytes", "count"]);
  onKeys(query, { ArrowDown: () => list.node.focus(), Enter: () => list.node.focus() });
  onKeys(list.node, {
    Enter: () => {
      detail.focus();
      reveal();
    },
  });
  onKeys(detail, { Escape: () => list.node.focus() });
  const toolbar = element("div", { class: "toolbar" }, query, show.node, order.node, tally);
  fill(panel, overview(report), toolbar, element("div", { class: "findings" }, list.node, detail));

  let shown = findings;
  address.watch(["search", "show", "order"], () => {
    const [wanted, measure] = [show.value(), order.value()];
    shown = matchingFindings(findings, address.get("search")).filter(
      (each) => wanted === "all" || (wanted === "failing" ? each.fails : findingCategory(each) === wanted),
    );
    if (measure !== "failing first") shown = largestFirst(shown, measure);
    const part = shown.length < findings.length && `${numberText(shown.length)} of `;
    fill(tally, part, counted(findings.length, "finding"));
    list.show(shown);
  });

  /** @type {Finding | undefined} */
  let drawn;
  address.watch(["search", "show", "order", "finding"], () => {
    const asked = addressedFinding();
    const isUnknown = !asked && address.get("finding") !== "";
    const finding = asked && shown.includes(asked) ? asked : isUnknown ? undefined : shown[0];
    list.mark(finding);
    if (finding && finding !== (asked ?? findings[0])) address.amend({ finding: findingKey(finding) });
    if (finding && finding === drawn) return;
    drawn = finding;
    const why = isUnknown ? "This report does not have the finding that the address names." : "No finding matches.";
    fill(detail, finding ? [back, ...findingDetail(finding)] : element("p", { class: "empty" }, why));
    detail.scrollTop = 0;
  });
  address.watch([], () => addressedFinding() && reveal());
}
