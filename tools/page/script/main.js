// Starts the page, with the views that its data allows.
import { pageData } from "./data.js";
import { byId, element, fill, visible } from "./elements.js";
import { findingsView } from "./findings_view.js";
import { flameView } from "./flame_view.js";
import { growthView } from "./growth_view.js";
import { mapView } from "./map_view.js";
import { Recording } from "./recording.js";
import { Tabs } from "./tabs.js";
import { startTheme } from "./theme.js";
import { madeNoCheck, onlyLists, verdictOf } from "./verdict.js";
import { baseName, counted } from "./wording.js";

/**
 * @param {LeakReport | null} report
 * @param {Recording | null} recording
 */
function showHeading(report, recording) {
  const { program = "", process = 0 } = report ?? recording?.header ?? {};
  const context = [process && `process ${process}`, report?.check && !madeNoCheck(report) && `${report.check} check`]
    .filter(Boolean)
    .join(", ");
  document.title = visible(`${baseName(program)} - tenure`);
  fill(byId("program"), element("span", { title: program }, baseName(program)), " ", element("small", {}, context));
  const { style, text } = verdictOf(report);
  fill(byId("verdict"), element("span", { class: `badge ${style}` }, text));
}

/**
 * Stands above every view, so that nobody takes a run without a check for a clean one.
 * @param {LeakReport | null} report
 * @param {Recording | null} recording
 */
function showMissingCheck(report, recording) {
  if (report ? !madeNoCheck(report) : recording?.ended) return;
  const isExplained = report?.gaps.some((gap) => gap.includes("because"));
  const cause = isExplained ? "" : " The program crashed, was killed, left without calling exit, or is still running.";
  const statement = element("b", {}, "No leak check was made.");
  byId("views").append(element("p", { id: "unchecked", class: "notice not_checked" }, statement, cause));
}

/** @param {Recording} recording */
function showRecordingGaps({ frames, ended, dropped }) {
  const gaps = [
    !frames.length && "The recording has no frames.",
    !ended && "The recording was cut off, or is still being written.",
    dropped && `The recorder dropped ${counted(dropped, "frame")}.`,
  ].filter(Boolean);
  if (gaps.length) byId("views").append(element("p", { id: "recording-gaps", class: "notice" }, gaps.join(" ")));
}

function startPage() {
  const { report, recording: lines } = pageData;
  const whole = lines.length ? new Recording(lines) : null;
  startTheme(byId("theme"));
  showHeading(report, whole);
  showMissingCheck(report, whole);
  if (whole) showRecordingGaps(whole);

  const recording = whole?.frames.length ? whole : null;
  const findings = report?.findings ?? [];
  const tabs = new Tabs();
  if (report) tabs.add("findings", "Findings", (panel) => findingsView(panel, report));
  if (recording) tabs.add("map", "Heap map", (panel) => mapView(panel, recording));
  if (findings.length || recording) tabs.add("flame", "Flame graph", (panel) => flameView(panel, report, recording));
  if (findings.some((each) => each.series.length) || recording)
    tabs.add("growth", "Growth", (panel) => growthView(panel, report, recording));
  tabs.start(report?.verdict === "clean" && !onlyLists(report) ? "map" : "findings");
}

startPage();
