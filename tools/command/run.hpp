// tenure run
#pragma once

#include <string>
#include <vector>

namespace tenure::tool {

/// Whatever is empty is left to TENURE_OPTIONS and the defaults.
struct run_request {
  std::vector<std::string> command;
  std::string json, html, log_path, baseline, show, fail_on, record, record_interval, report_signal, exit_code;
  std::vector<std::string> suppressions;
  std::vector<std::string> settings;  ///< key=value
  bool strict = false, children = false, explain = false;
};

/// Becomes the program. Under --children, --strict, --explain or --html it waits instead, and returns the status of the
/// run or dies of the program's signal.
int run(run_request request);

}  // namespace tenure::tool
