// How sizes, calls and findings are put into words.

const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} value */
export function numberText(value) {
  return numberFormat.format(value);
}

/** @param {number} bytes */
export function bytesText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  let value = bytes;
  for (; Math.abs(value) >= 1024 && unit < units.length - 1; unit++) value /= 1024;
  return `${numberText(Number(value.toFixed(Math.abs(value) < 100 ? 1 : 0)))} ${units[unit]}`;
}

/** @param {string} noun */
export function plural(noun) {
  if (!/[a-z]$/.test(noun)) return noun;
  return /(s|x|ch|sh)$/.test(noun) ? `${noun}es` : `${noun.replace(/(?<![aeou])y$/, "ie")}s`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${numberText(count)} ${count === 1 ? noun : plural(noun)}`;
}

/**
 * Whether it is measured in bytes. Anything else, known or not, is counted under its own name.
 * @param {{resource: string}} kind
 * @param {Amount} amount
 */
export function isMemory({ resource }, { bytes }) {
  return resource === "heap" || bytes > 0;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.1 ? "<0.1%" : `${Number(percent.toFixed(percent < 10 ? 1 : 0))}%`;
}

/**
 * @param {number} change
 * @param {(value: number) => string} text
 */
export function changeText(change, text) {
  return (change > 0 ? "+" : "") + text(change);
}

/** @param {number} seconds */
export function secondsText(seconds) {
  return `${numberText(seconds)} s`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}

/** @param {Call} call */
export function callPlace(call, shorten = baseName) {
  if (call.file) return shorten(call.file) + (call.line ? `:${call.line}` : "");
  return call.module ? shorten(call.module) + (call.offset ? `+0x${call.offset.toString(16)}` : "") : "";
}

/** @param {Call} call */
export function callName(call) {
  return call.function || call.symbol || callPlace(call) || "unknown";
}

/**
 * A call's name for a label. A long one loses its return type, template arguments and parameters.
 * @param {Call} call
 */
export function shortName(call) {
  const name = callName(call).replaceAll("(anonymous namespace)::", "");
  if (name.length <= 48) return name;
  let depth = 0;
  let short = "";
  for (const [part] of name.matchAll(/operator(?:\(\)|<=>|->|<<=?|>>=?|[<>]=?)|[^]/gu)) {
    if (part === ">" || part === ")") depth--;
    if (depth === 0) short += part;
    if ((part === "<" || part === "(") && depth++ === 0) short += "…";
    if (depth < 0) return name;
  }
  if (depth) return name;
  const returnType = /^(?:(?!operator)[^(])* (?=[^ (]+\()/;
  return short.replace(returnType, "").replaceAll("(…)", "()");
}

/**
 * "function file:line".
 * @param {Call} call
 */
export function callText(call) {
  return callName(call) === callPlace(call) ? callName(call) : `${shortName(call)} ${callPlace(call)}`.trim();
}

/**
 * The user's own call.
 * @param {Origin} origin
 */
export function originText({ stack, lead, name }) {
  return stack[lead] ? callText(stack[lead]) : `${name} with no stack`;
}

/** @param {Finding} finding */
export function heldAmount(finding) {
  const sum = { count: 0, bytes: 0 };
  for (const { size } of finding.held) {
    sum.count += size.count;
    sum.bytes += size.bytes;
  }
  return sum;
}

/**
 * The growth of a finding and what it holds together: all their bytes, and how many there are of the kind of `part`.
 * @param {Finding} finding
 * @param {Finding} part
 * @returns {Finding}
 */
export function growthWithHeld(finding, part = finding) {
  const all = [finding, ...finding.held];
  const alike = all.filter((each) => each.resource === part.resource && each.name === part.name);
  /** @type {(findings: Finding[], value: (each: Finding) => number | undefined) => number} */
  const sum = (findings, value) => findings.reduce((total, each) => total + (value(each) ?? 0), 0);
  return {
    ...part,
    type: alike.every((each) => each.type === part.type) ? part.type : "",
    held: [],
    count_per_cycle: sum(alike, (each) => each.count_per_cycle),
    bytes_per_cycle: sum(all, (each) => each.bytes_per_cycle),
    series: finding.series.map((_, at) => ({
      count: sum(alike, (each) => each.series[at]?.count),
      bytes: sum(all, (each) => each.series[at]?.bytes),
    })),
  };
}

/**
 * The name of a wrapper or a type is the user's own, so it gets no plural.
 * @param {Finding} finding
 * @param {number} count
 */
export function resourcesText(finding, count) {
  if (finding.type)
    return finding.type === "string" ? counted(count, "string") : `${numberText(count)} ${finding.type}`;
  const proper = finding.resource === "wrapped" || finding.resource === "stream";
  return proper ? `${numberText(count)} ${finding.name}` : counted(count, finding.name);
}

/** @param {Finding} finding */
export function findingTitle(finding) {
  return [findingSubject(finding), finding.detail].filter(Boolean).join(": ");
}

/** @param {Finding} finding */
function findingSubject(finding) {
  if (finding.problem === "misuse" || finding.problem === "crash") return finding.name;
  if (finding.problem === "growth") return growthText(finding);
  const bytes = finding.size.bytes ? ` (${bytesText(finding.size.bytes)})` : "";
  const sample = finding.text ? `, such as "${finding.text}"` : "";
  const holding = finding.held.length ? `, holding ${heldText(finding)}` : "";
  return resourcesText(finding, finding.size.count) + bytes + sample + holding;
}

/** @param {Finding} finding */
function growthText(finding) {
  const kinds = new Map([finding, ...finding.held].map((each) => [`${each.resource} ${each.name}`, each]));
  const totals = [...kinds.values()].map((part) => growthWithHeld(finding, part));
  const counts = totals
    .filter((each, index) => index === 0 || each.count_per_cycle)
    .map((each) => changeText(each.count_per_cycle, (value) => resourcesText(each, value)));
  const bytes = totals[0].bytes_per_cycle;
  return `${counts.join(", ")}${bytes ? ` (${changeText(bytes, bytesText)})` : ""} in every cycle`;
}

/** @param {Finding} finding */
function heldText(finding) {
  const { count, bytes } = heldAmount(finding);
  const noun = finding.held.every((each) => each.resource === "heap") ? "block" : "resource";
  return (bytes ? `${bytesText(bytes)} in ` : "") + counted(count, noun);
}
