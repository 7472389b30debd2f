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
import { baseName, counted } from "./wording.js";

/**
 * @param {LeakReport | null} report
 * @param {Recording | null} recording
 */
function showHeading(report, recording) {
  const { program = "", process = 0 } = report ?? recording?.header ?? {};
  const context = [process && `process ${process}`, report?.check && `${report.check} check`]
    .filter(Boolean)
    .join(", ");
  document.title = visible(`${baseName(program)} - tenure`);
  fill(byId("program"), element("span", { title: program }, baseName(program)), " ", element("small", {}, context));
  if (report)
    fill(byId("verdict"), element("span", { class: `badge ${report.verdict}` }, report.verdict.replace("_", " ")));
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
  if (whole) showRecordingGaps(whole);

  const recording = whole?.frames.length ? whole : null;
  const findings = report?.findings ?? [];
  const growing = findings.filter((each) => each.series.length);
  const tabs = new Tabs();
  /** @type {(finding: Finding) => void} */
  let select;
  /** @param {Finding} finding */
  const open = (finding) => {
    tabs.open("findings");
    select(finding);
  };
  if (report) tabs.add("findings", "Findings", (panel) => (select = findingsView(panel, report)));
  if (recording) tabs.add("map", "Heap map", (panel) => mapView(panel, recording));
  if (findings.length || recording)
    tabs.add("flame", "Flame graph", (panel) => flameView(panel, report, recording, open));
  if (growing.length || recording) tabs.add("growth", "Growth", (panel) => growthView(panel, growing, recording, open));
  tabs.open(location.hash.slice(1) || (report?.verdict === "clean" ? "map" : "findings"));
}

startPage();
