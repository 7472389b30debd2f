// Keeps the files at --json and --html true to the run, however it ends.
#pragma once

#include <string>
#include <tenure/detail/report/value.hpp>
#include <tenure/detail/settings/settings.hpp>

#include "outcome.hpp"

namespace tenure::tool {

/// Puts a report that says `incomplete` at the JSON path, for `process` to replace.
void void_report(const detail::settings& settings, const std::string& program, int process);

/// The same for a report and a page that are there already, so that even a run that is refused leaves neither.
void void_older_results(const detail::settings& settings, const std::string& page, const std::string& program);

struct ended_run {
  const detail::settings& settings;
  const run_folder& folder;
  const run_outcome& outcome;
  std::string program;
  int process;
  const std::vector<report>& explained;  ///< Under --explain, the checks that failed.
};

/// Prints the check at exit, which the program has left to the command, and the others that have an explanation.
void print_explained(const std::vector<report>& explained, const detail::settings& settings);

/// Has the JSON report speak for the whole run, and writes the page if `page` is not empty. False if one of them could
/// not be written, which a line then says.
bool conclude_reports(const ended_run& run, const std::string& page);

}  // namespace tenure::tool
