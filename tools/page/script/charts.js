// Line charts, drawn by Chart.js.
import { pageData } from "./data.js";
import { element, visible } from "./elements.js";
import { onThemeChange, themeColour } from "./theme.js";
import { bytesText, numberText } from "./wording.js";

/**
 * @typedef {{label: string, colour: string, values: (number | null)[]}} Line A null leaves a gap.
 * @typedef {{title: string, positions: number[], positionText: (x: number) => string, bytes: boolean, lines: Line[]}} Plot
 */

// Lines differ in dash as well as in colour.
const dashes = [[], [8, 4], [2, 3], [10, 3, 2, 3], [4, 4], [14, 4]];

/** @type {Set<{chart: import("chart.js").Chart<"line">, plot: Plot}>} */
const liveCharts = new Set();

/**
 * A step between ticks that is a round number in binary units.
 * @param {Plot} plot
 */
function byteStep(plot) {
  const top = Math.max(4, ...plot.lines.flatMap((line) => line.values.map(Number)));
  return 2 ** Math.ceil(Math.log2(top / 6));
}

/**
 * @param {Plot} plot
 * @returns {import("chart.js").ChartConfiguration<"line">}
 */
function chartConfiguration(plot) {
  const valueText = plot.bytes ? bytesText : numberText;
  const color = themeColour("muted");
  const grid = { color: themeColour("grid"), borderColor: themeColour("border") };
  const datasets = plot.lines.map((line, index) => ({
    label: visible(line.label.length > 60 ? `${line.label.slice(0, 34)}…${line.label.slice(-25)}` : line.label),
    data: line.values.map((value, at) => ({ x: plot.positions[at], y: value ?? NaN })),
    borderColor: themeColour(line.colour),
    backgroundColor: "transparent",
    borderDash: dashes[index % dashes.length],
    borderWidth: 2,
    pointRadius: plot.positions.length < 3 ? 3 : 0,
  }));
  const steps = plot.bytes ? { stepSize: byteStep(plot) } : { precision: 0, maxTicksLimit: 7 };
  return {
    type: "line",
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          type: "linear",
          min: Math.floor(plot.positions[0]),
          bounds: "data",
          grid,
          ticks: { color, maxTicksLimit: 8, includeBounds: false, callback: (x) => plot.positionText(Number(x)) },
        },
        y: { beginAtZero: true, grid, ticks: { color, ...steps, callback: (y) => valueText(Number(y)) } },
      },
      plugins: {
        legend: { display: plot.lines.length > 1, align: "start", labels: { color, boxHeight: 0, boxWidth: 28 } },
        tooltip: {
          callbacks: {
            title: ([item]) => (item ? plot.positionText(item.parsed.x) : ""),
            label: (item) => `${item.dataset.label}: ${valueText(item.parsed.y)}`,
          },
        },
      },
    },
  };
}

/** @param {Plot} plot */
export function lineChart(plot) {
  const canvas = element("canvas", { role: "img", "aria-label": plot.title });
  // Chart.js measures its canvas, so it waits until the caller has put that into the document.
  queueMicrotask(() => {
    for (const each of liveCharts) {
      if (each.chart.canvas.isConnected) continue;
      each.chart.destroy();
      liveCharts.delete(each);
    }
    if (canvas.isConnected) liveCharts.add({ chart: new Chart(canvas, chartConfiguration(plot)), plot });
  });
  return element("div", { class: "chart" }, canvas);
}

onThemeChange(() => {
  for (const { chart, plot } of liveCharts) {
    const { data, options = {} } = chartConfiguration(plot);
    chart.data = data;
    chart.options = options;
    chart.update();
  }
});

/**
 * What was live after each cycle. A series is thinned evenly when there are more cycles than points.
 * @param {Finding[]} findings
 * @param {(finding: Finding) => string} label
 * @param {boolean} bytes Plots bytes, not counts.
 */
export function seriesChart(findings, label, bytes) {
  const length = Math.max(...findings.map((each) => each.series.length));
  return lineChart({
    title: `Live ${bytes ? "bytes" : "resources"} after each cycle`,
    positions: Array.from({ length }, (_, index) => index + 1),
    positionText: (x) =>
      Number.isInteger(x) ? `${length >= (pageData.report?.cycles ?? 0) ? "cycle" : "sample"} ${x}` : "",
    bytes,
    lines: findings.map((each, index) => ({
      label: label(each),
      colour: `site-${index}`,
      values: each.series.map((amount) => (bytes ? amount.bytes : amount.count)),
    })),
  });
}
