// What a report may be said to show. Not every report judges, and not every run comes to its check.
import { pageData } from "./data.js";

/**
 * Whether the program ended before its check at exit. A report says so only in the words of a gap.
 * @param {LeakReport} report
 */
export function madeNoCheck({ check, gaps }) {
  return check === "exit" && gaps.some((gap) => /ended without (a|its) check|^leaks were not checked/.test(gap));
}

/** @param {LeakReport} report */
export function onlyLists({ check }) {
  return ["snapshot", "difference", "why_alive"].includes(check);
}

/**
 * @param {LeakReport | null} report
 * @returns {{style: string, text: string}}
 */
export function verdictOf(report) {
  if (!report || (report.verdict === "incomplete" && madeNoCheck(report)))
    return { style: "not_checked", text: "not checked" };
  if (report.verdict === "clean" && onlyLists(report)) return { style: "", text: "only lists" };
  return { style: report.verdict, text: report.verdict.replace("_", " ") };
}

/** @param {LeakReport} report */
export function emptyReportText(report) {
  if (madeNoCheck(report)) return "There are no findings, because nothing was looked for.";
  if (report.verdict === "clean")
    return onlyLists(report) ? "Nothing to list." : "No findings. The whole check was made.";
  if (report.verdict === "failed") return "No findings, but the errors above fail the check.";
  if (report.verdict === "incomplete") return "No findings, but part of the check could not be made.";
  return "Nothing was checked, because tracking was off.";
}

/** @param {Finding} finding */
export function findingCategory({ problem, state }) {
  if (problem !== "leak") return problem;
  return pageData.report?.check === "difference" ? "new" : state.replace("_", " ");
}
