// How the address names a finding: by its id, and a number if earlier findings have the same one.
import { address } from "./address.js";
import { pageData } from "./data.js";
import { byId } from "./elements.js";

/** @param {string} id */
function findingsWithId(id) {
  return pageData.report?.findings.filter((each) => each.id === id) ?? [];
}

/** @param {Finding} finding */
export function findingKey(finding) {
  const place = findingsWithId(finding.id).indexOf(finding);
  return place === 0 && /^\w+$/.test(finding.id) ? finding.id : `${finding.id}.${place + 1}`;
}

/** @returns {Finding | undefined} */
export function addressedFinding() {
  const [, id, place = 1] = /^([^]*?)(?:\.(\d+))?$/.exec(address.get("finding")) ?? [];
  return address.get("finding") ? findingsWithId(id)[Number(place) - 1] : undefined;
}

/**
 * Goes to a finding from another view.
 * @param {Finding} finding
 */
export function openFinding(finding) {
  address.go({ view: "findings", finding: findingKey(finding), search: "", show: "" });
  byId("finding-list").focus({ preventScroll: true });
}
