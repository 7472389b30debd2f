// The flame graph of a report's findings, or of what is live in a recording's frame.
import { CallNode } from "./call_tree.js";
import { button, choice, element, fill, swatch, table } from "./elements.js";
import { FlameGraph } from "./flame_graph.js";
import { matcher, stackText } from "./search.js";
import { timeSlider } from "./time_slider.js";
import {
  bytesText,
  callName,
  callPlace,
  counted,
  findingTitle,
  numberText,
  originText,
  percentText,
  shortName,
} from "./wording.js";

/** @typedef {{stack: Call[], size: Amount, finding?: Finding}} Weighed */

/**
 * @param {Finding[]} findings
 * @returns {Weighed[]}
 */
function findingStacks(findings) {
  return findings.flatMap((finding) => [finding, ...finding.held].map(({ stack, size }) => ({ stack, size, finding })));
}

/**
 * @param {import("./recording.js").Recording} recording
 * @returns {Weighed[]}
 */
function liveStacks({ frame, sites }) {
  const rest = { ...frame.live };
  const stacks = frame.sites.map((size) => {
    rest.count -= size.count;
    rest.bytes -= size.bytes;
    return { stack: sites.get(size.site)?.stack ?? [], size };
  });
  return [...stacks, { stack: [{ function: "smaller sites" }], size: rest }];
}

/**
 * @param {Weighed[]} stacks
 * @param {keyof Amount} measure
 * @param {boolean} callersFirst
 */
function callTree(stacks, measure, callersFirst) {
  const root = new CallNode({ function: "all" });
  for (const { stack, size, finding } of stacks) {
    const calls = stack.length ? stack.filter((call) => !call.start_up) : [{ function: "no stack" }];
    if (size[measure] > 0) root.add({ calls: callersFirst ? calls.reverse() : calls, weight: size[measure], finding });
  }
  return root;
}

/**
 * The findings that weigh most under a node.
 * @param {CallNode} node
 * @param {(weight: number) => string} weightText
 * @param {(finding: Finding) => void} open
 */
function heaviestFindings(node, weightText, open) {
  /** @type {Map<Finding, number>} */
  const weights = new Map();
  for (const { finding, weight } of node.samples) {
    if (finding) weights.set(finding, (weights.get(finding) ?? 0) + weight);
  }
  const heaviest = [...weights].sort((a, b) => b[1] - a[1]).slice(0, 8);
  const rows = heaviest.map(([finding, weight]) => [
    button({ class: "link" }, () => open(finding), `${originText(finding)}: ${findingTitle(finding)}`),
    weightText(weight),
  ]);
  return rows.length > 0 && table([`Largest findings under ${shortName(node.call)}`, "Weight"], rows);
}

/**
 * @param {HTMLElement} panel
 * @param {LeakReport | null} report
 * @param {import("./recording.js").Recording | null} recording
 * @param {(finding: Finding) => void} open
 */
export function flameView(panel, report, recording, open) {
  const findings = report?.findings ?? [];
  /** @type {Record<string, () => Weighed[]>} */
  const sources = {};
  if (findings.some((each) => each.fails)) {
    sources["failing findings"] = () => findingStacks(findings.filter((each) => each.fails));
  }
  if (findings.some((each) => !each.fails)) sources["all findings"] = () => findingStacks(findings);
  if (recording) sources["the recording"] = () => liveStacks(recording);

  const hint = "Keep stacks that match  ( / )";
  const query = element("input", { id: "filter", type: "search", placeholder: hint, "aria-label": "Filter stacks" });
  const source = choice("source", "Show", Object.keys(sources), update);
  const measure = choice("measure", "Width", ["bytes", "count"], update);
  const direction = choice("direction", "Top", ["outermost call", "innermost call"], update);
  const time = recording && timeSlider("flame-time", recording);
  const readout = element("p", { id: "flame-readout", class: "readout", role: "status" });
  const omitted = element("span", { id: "flame-omitted" });
  const largest = element("div", { id: "flame-findings", class: "card" });
  let root = new CallNode({});
  /** @param {number} weight */
  const weightText = (weight) => (measure.select.value === "bytes" ? bytesText(weight) : numberText(weight));

  /** @param {CallNode} node */
  function describe(node) {
    const share = `${weightText(node.weight)}, ${percentText(node.weight, root.weight)}`;
    const name = element("span", { class: "function" }, callName(node.call));
    const place = element("span", { class: "muted" }, callPlace({ ...node.call, line: 0, offset: undefined }));
    fill(readout, root.weight ? [element("b", {}, share), " ", name, " ", place] : "Nothing here has any weight.");
  }

  const graph = new FlameGraph(report?.program ?? recording?.header.program ?? "", describe, (node, hidden) => {
    fill(omitted, hidden > 0 && `Too narrow to draw: ${counted(hidden, "call")}. Zoom or filter to see more.`);
    fill(largest, heaviestFindings(node, weightText, open));
  });

  function update() {
    const matches = matcher(query.value);
    const stacks = sources[source.select.value]().filter((each) => !query.value || matches(stackText(each.stack)));
    root = callTree(stacks, measure.select.value === "bytes" ? "bytes" : "count", direction.select.selectedIndex === 0);
    if (time) time.hidden = source.select.value !== "the recording";
    graph.zoom(root);
  }

  query.addEventListener("input", update);
  recording?.addEventListener("seek", () => time?.hidden || update());
  const legend = element(
    "p",
    { class: "legend" },
    element("span", {}, swatch("flame-own"), "the program"),
    element("span", {}, swatch("flame-foreign"), "libraries"),
    element("span", {}, "Click or Enter zooms, Escape zooms out, arrows move."),
    omitted,
  );
  const toolbar = element("div", { class: "toolbar" }, query, source.node, measure.node, direction.node);
  fill(panel, toolbar, time, readout, graph.node, legend, largest);
  // Descriptors and threads have no size.
  if (!Object.values(sources)[0]().some((each) => each.size.bytes)) measure.select.value = "count";
  update();
}
