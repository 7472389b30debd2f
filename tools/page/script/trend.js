// What a figure does over a run.

/**
 * @typedef {(number | null)[]} Values A null is not known.
 * @typedef {{shape: string, rate: number, peak: number}} Trend `rate` is 0 unless the shape is "grows".
 */

/**
 * The height that a line keeps to, short spikes apart.
 * @param {Values} values
 */
export function usualHeight(values) {
  const sorted = values.map(Number).sort((a, b) => a - b);
  return Math.max(sorted[Math.floor(0.75 * (sorted.length - 1))] ?? 0, Number(values.at(-1) ?? 0));
}

/**
 * The rise, for each unit of time, of what is never given back; 0 unless that goes on to the end and stands out from
 * what comes and goes. The first quarter is taken for start-up.
 * @param {number[]} values
 * @param {number[]} times
 */
function steadyRate(values, times) {
  const last = values.length - 1;
  const kept = [...values];
  for (let at = last - 1; at >= 0; at--) kept[at] = Math.min(kept[at], kept[at + 1]);
  const steps = [...kept.keys()].filter((at) => kept[at] > (kept[at - 1] ?? 0));
  if (last < 2 || steps.length < (last < 8 ? 2 : 3)) return 0;
  const longestWait = Math.max(...steps.slice(1).map((at, index) => at - steps[index]));
  // A vector that doubles waits twice as long for each step, while a cache that is filling takes ever smaller ones.
  const [before, latest] = steps.slice(-2).map((at) => kept[at] - (kept[at - 1] ?? 0));
  const patience = latest >= before ? 2 * longestWait : longestWait + 1;
  if (last - steps[steps.length - 1] > Math.max(patience, last / 8)) return 0;
  const start = Math.ceil(last / 4);
  const noise = usualHeight(values.map((value, at) => value - kept[at]));
  if (kept[last - Math.round(last / 8)] - kept[start] <= noise) return 0;
  return (kept[last] - kept[start]) / Math.max(times[last] - times[start], 0.001);
}

/**
 * @param {Values} values
 * @param {number[]} times
 * @returns {Trend}
 */
export function trendOf(values, times) {
  const known = values.filter((value) => value !== null);
  const peak = Math.max(0, ...known);
  const knownTimes = times.filter((_, at) => values[at] !== null);
  const rate = values.at(-1) === null ? 0 : steadyRate(known, knownTimes);
  const later = known.slice(Math.floor((known.length - 1) / 2));
  const rises = later.some((value, at) => value > later[at - 1]);
  const falls = later.some((value, at) => value < later[at - 1]);
  let shape = "level";
  if (rises || falls) shape = rises && falls ? "varies" : rises ? "rose" : "fell";
  if (peak > 2 * usualHeight(values)) shape = "spike";
  if (values.at(-1) === null) shape = "";
  return { shape: rate ? "grows" : shape, rate, peak };
}

/**
 * Orders what grows first, by its rate, and the rest by its peak.
 * @param {{trend: Trend}} a
 * @param {{trend: Trend}} b
 */
export function byTrend(a, b) {
  return b.trend.rate - a.trend.rate || b.trend.peak - a.trend.peak;
}
