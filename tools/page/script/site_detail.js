// The chosen site of a recording: its stack, and the ways to it in the other views.
import { address } from "./address.js";
import { callsOf, zoomKey } from "./call_tree.js";
import { button, element } from "./elements.js";
import { stackView } from "./stack.js";

/**
 * @param {import("./recording.js").Recording} recording
 * @param {Site} site
 */
export function siteDetail(recording, site) {
  const course = recording.courses.get(site.id);
  /** The frame on show or, if the site has nothing there, the one in which it has most. */
  const moment = () => {
    /** @param {HeapFrame} frame */
    const count = (frame) => frame.sites.find((each) => each.site === site.id)?.count ?? 0;
    return !course || count(recording.frame) ? address.get("frame") : recording.frames[recording.peak(count)].number;
  };
  const zoom = zoomKey(callsOf(site.stack.slice(site.lead), true));
  const measure = course?.hasBytes === false ? "count" : "";
  /** @type {[string, string, () => import("./address.js").Changes][]} */
  const ways = [
    ["map", "Show on the map", () => ({ frame: moment(), colouring: "site" })],
    [
      "flame",
      "Show in the flame graph",
      () => ({ frame: moment(), zoom, measure, source: "", direction: "", filter: "" }),
    ],
    ["growth", "Show its growth", () => ({ sites: "" })],
  ];
  const links = ways
    .filter(([view]) => view !== address.get("view") && (view !== "map" || course?.hasBytes !== false))
    .map(([view, label, changes]) => button({}, () => address.go({ view, ...changes() }), label));
  return [element("div", { class: "toolbar" }, links), stackView(site.stack, site.lead)];
}
