// The flame graph of a report's findings, or of what is live in a recording's frame.
import { address } from "./address.js";
import { CallNode, callsOf } from "./call_tree.js";
import { choice, searchBox } from "./controls.js";
import { sourceAround } from "./data.js";
import { button, element, fill, swatch } from "./elements.js";
import { FlameDetail } from "./flame_detail.js";
import { FlameGraph } from "./flame_graph.js";
import { matcher, stackText } from "./search.js";
import { timeSlider } from "./time_slider.js";
import { bytesText, callName, callPlace, counted, numberText, percentText } from "./wording.js";

/** @typedef {{stack: Call[], size: Amount, owner?: Finding | Site}} Weighed */

/**
 * @param {Finding[]} findings
 * @returns {Weighed[]}
 */
function findingStacks(findings) {
  return findings.flatMap((owner) => [owner, ...owner.held].map(({ stack, size }) => ({ stack, size, owner })));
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
    const owner = sites.get(size.site);
    return { stack: owner?.stack ?? [], size, owner };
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
  for (const { stack, size, owner } of stacks) {
    if (size[measure] > 0) root.add({ calls: callsOf(stack, callersFirst), weight: size[measure], owner });
  }
  return root;
}

/**
 * Its weight, its heaviest line, and the source of that.
 * @param {CallNode} node
 * @param {string} share
 */
function callReadout(node, share) {
  const [{ call }, ...others] = node.lines;
  const place = callPlace(call) + (others.length ? ` and ${counted(others.length, "other line")}` : "");
  const source = sourceAround(call).find(({ number }) => number === call.line);
  const name = element("span", { class: "function" }, callName(call));
  return [
    element("div", {}, element("b", {}, share), " ", name),
    element("div", { class: "function" }, element("span", { class: "muted" }, place), " ", source?.text.trim()),
  ];
}

/**
 * @param {HTMLElement} panel
 * @param {LeakReport | null} report
 * @param {import("./recording.js").Recording | null} recording
 */
export function flameView(panel, report, recording) {
  const findings = report?.findings ?? [];
  /** @type {Record<string, Finding[]>} */
  const sources = {};
  if (findings.some((each) => each.fails)) sources["failing findings"] = findings.filter((each) => each.fails);
  if (findings.some((each) => !each.fails)) sources["all findings"] = findings;
  if (recording) sources["the recording"] = [];

  const source = choice("source", "Show", Object.keys(sources), {
    usual: () => (recording && (address.get("frame") || recording.site) ? "the recording" : Object.keys(sources)[0]),
  });
  /** @param {Finding} finding */
  const hasBytes = (finding) => [finding, ...finding.held].some((each) => each.size.bytes);
  const isRecorded = () => source.value() === "the recording";
  const measure = choice("measure", "Width", ["bytes", "count"], {
    usual: () =>
      (isRecorded() ? recording?.run.some((frame) => frame.live.bytes) : sources[source.value()].some(hasBytes))
        ? "bytes"
        : "count",
  });
  const direction = choice("direction", "Top", ["outermost call", "innermost call"], { resets: "zoom" });
  const time = recording && timeSlider("flame-time", recording);
  const readout = element("div", { id: "flame-readout", class: "readout", role: "status" });
  const omitted = element("span", { id: "flame-omitted" });
  let root = new CallNode({});
  /** @param {number} weight */
  const weightText = (weight) => (measure.value() === "bytes" ? bytesText(weight) : numberText(weight));
  const detail = new FlameDetail(recording, weightText);

  /** @param {CallNode} node */
  function describe(node) {
    const share = `${weightText(node.weight)}, ${percentText(node.weight, root.weight)}`;
    fill(readout, root.weight ? callReadout(node, share) : "Nothing here has any weight.");
  }

  /** @param {CallNode} node */
  function colourOf({ samples }) {
    const owner = samples.length === 1 && samples[0].owner;
    return recording && owner && !("problem" in owner) ? recording.siteColour(owner.id) : "";
  }

  const program = report?.program ?? recording?.header.program ?? "";
  const graph = new FlameGraph(program, describe, (node) => address.go({ zoom: node.key }), colourOf);
  const zoomOut = () => {
    const top = root.nearest(address.get("zoom"));
    address.go({ zoom: top.key === address.get("zoom") ? (top.parent?.key ?? "") : top.key });
  };
  const zooms = [button({}, zoomOut, "Zoom out"), button({}, () => address.go({ zoom: "" }), "Show all")];
  const legend = element(
    "p",
    { class: "legend" },
    element("span", {}, swatch("flame-own"), "the program"),
    element("span", {}, swatch("flame-foreign"), "libraries"),
    element("span", {}, "Click or Enter zooms, Escape shows all, arrows move."),
    omitted,
  );
  const query = searchBox("filter", "Keep stacks that match");
  const toolbar = element("div", { class: "toolbar" }, query, source.node, measure.node, direction.node);
  fill(panel, toolbar, time, element("div", { class: "toolbar" }, readout, zooms), graph.node, legend, detail.node);

  const shaping = ["filter", "source", "measure", "direction", "frame", "site"];
  let weightless = 0;
  address.watch(shaping, () => {
    const matches = matcher(query.value);
    const all = recording && isRecorded() ? liveStacks(recording) : findingStacks(sources[source.value()]);
    const stacks = all.filter((each) => !query.value || matches(stackText(each.stack)));
    root = callTree(stacks, measure.value(), direction.value() === "outermost call");
    weightless = stacks.reduce((sum, { size }) => sum + (size[measure.value()] ? 0 : size.count), 0);
    if (time) time.hidden = !isRecorded();
  });
  address.watch([...shaping, "zoom"], () => {
    const top = root.nearest(address.get("zoom"));
    const hidden = graph.draw(top);
    const remarks = [
      top.key !== address.get("zoom") && "Nothing is under the call that was zoomed to, so this is the nearest.",
      hidden > 0 && `Too narrow to draw: ${counted(hidden, "call")}. Zoom or filter to see more.`,
      weightless > 0 && `Without bytes, and so drawn only by count: ${numberText(weightless)}.`,
    ];
    fill(omitted, remarks.filter(Boolean).join(" "));
    for (const each of zooms) each.ariaDisabled = String(!address.get("zoom"));
    detail.show(top);
  });
}
