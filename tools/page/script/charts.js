// Line charts, drawn by Chart.js.
import { element, visible } from "./elements.js";
import { onThemeChange, themeColour } from "./theme.js";
import { usualHeight } from "./trend.js";
import { bytesText, numberText } from "./wording.js";

/**
 * @typedef {{label: string, colour: string, positions: number[], values: (number | null)[]}} Line A null leaves a gap.
 *
 * @typedef {object} Plot
 * @property {string} title
 * @property {Line[]} lines
 * @property {boolean} bytes
 * @property {(x: number) => string} positionText
 * @property {boolean} fitsPeaks
 * @property {Line[]} [growing] The lines that the scale should suit.
 */

// Lines differ in dash as well as in colour.
const dashes = [[], [8, 4], [2, 3], [10, 3, 2, 3], [4, 4], [14, 4]];

/** @type {Set<{chart: import("chart.js").Chart<"line">, plot: Plot}>} */
const liveCharts = new Set();

/** @param {Line} line */
function peakOf({ values }) {
  return Math.max(...values.map(Number));
}

/**
 * The highest value to draw. A spike or a large constant runs off the top, where it would flatten the rest.
 * @param {Plot} plot
 */
function chartTop({ lines, growing = [], fitsPeaks }) {
  const [all, own] = [lines, growing].map((some) => Math.max(0, ...some.map((line) => usualHeight(line.values))));
  const usual = own > all / 1000 ? own : all;
  const peaks = lines.map(peakOf);
  return fitsPeaks || !usual ? Math.max(...peaks) : Math.max(usual, ...peaks.filter((peak) => peak <= 2 * usual));
}

/**
 * Writes how high each line goes that runs off the top.
 * @param {Plot} plot
 * @returns {import("chart.js").Plugin<"line">}
 */
function overflowLabels({ lines, bytes }) {
  return {
    id: "overflow",
    afterDatasetsDraw({ ctx: context, scales, chartArea }) {
      const cut = lines.filter((line) => peakOf(line) > scales.y.max);
      cut.forEach((line, row) => {
        const text = `↑ ${(bytes ? bytesText : numberText)(peakOf(line))}`;
        const peak = scales.x.getPixelForValue(line.positions[line.values.indexOf(peakOf(line))]);
        const width = context.measureText(text).width + 16;
        const [x, y] = [Math.min(peak + 8, chartArea.right - width), chartArea.top + 2 + 17 * row];
        context.save();
        context.fillStyle = themeColour("card");
        context.fillRect(x, y, width, 16);
        context.fillStyle = themeColour(line.colour);
        context.fillRect(x, y, 4, 16);
        Object.assign(context, { fillStyle: themeColour("text"), textAlign: "left", textBaseline: "middle" });
        context.fillText(text, x + 8, y + 8);
        context.restore();
      });
    },
  };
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
    data: line.values.map((value, at) => ({ x: line.positions[at], y: value ?? NaN })),
    borderColor: themeColour(line.colour),
    backgroundColor: "transparent",
    borderDash: dashes[index % dashes.length],
    borderWidth: 2,
    pointRadius: line.positions.length < 3 ? 3 : 0,
  }));
  // The step between ticks is a round number, for bytes in binary units.
  const top = Math.max(4, 1.01 * chartTop(plot));
  const decade = 10 ** Math.floor(Math.log10(top / 6));
  const round = [1, 2, 5, 10].map((each) => each * decade).find((each) => each >= Math.max(1, top / 6)) ?? 1;
  const stepSize = plot.bytes ? 2 ** Math.ceil(Math.log2(top / 6)) : round;
  return {
    type: "line",
    data: { datasets },
    plugins: [overflowLabels(plot)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          type: "linear",
          min: Math.floor(Math.min(...plot.lines.map((line) => line.positions[0]))),
          max: Math.max(...plot.lines.flatMap((line) => line.positions)),
          grid,
          ticks: {
            color,
            maxTicksLimit: 8,
            maxRotation: 0,
            includeBounds: false,
            callback: (x) => plot.positionText(Number(x)),
          },
        },
        y: {
          min: 0,
          max: Math.ceil(top / stepSize) * stepSize,
          grid,
          ticks: { color, stepSize, callback: (y) => valueText(Number(y)) },
        },
      },
      plugins: {
        legend: { display: false },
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
 * A line on a scale of its own, for a row of a table. It is the chart's legend too.
 * @param {Line} line
 * @param {number} index Its place in the chart, or -1.
 */
export function sparkline(line, index) {
  const { positions, values, colour } = line;
  const [start, span, peak] = [positions[0], positions[positions.length - 1] - positions[0], peakOf(line)];
  const steps = values.map((value, at) => {
    const [x, y] = [(96 * (positions[at] - start)) / (span || 1), 19 - (18 * Number(value)) / (peak || 1)];
    return value === null ? "" : `${(values[at - 1] ?? null) === null ? "M" : "L"}${x.toFixed(1)} ${y.toFixed(1)}`;
  });
  const [picture, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", steps.join(""));
  picture.setAttribute("class", "sparkline");
  picture.setAttribute("aria-hidden", "true");
  picture.append(path);
  const dash = index < 0 ? [] : dashes[index % dashes.length];
  Object.assign(path.style, { stroke: `var(--${colour})`, strokeDasharray: dash.join() });
  return picture;
}
