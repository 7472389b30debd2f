// tenure run --explain: adds to each finding of the first run what can be found out about it.
#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <tenure/detail/report/value.hpp>

#include "replayed_input.hpp"

namespace tenure::tool::explaining {

struct explain_request {
  std::string testimony;  ///< The path of the witness's file.
  std::string third_party;
  bool has_failed;  ///< By the first run's status.
  std::chrono::steady_clock::duration first_time;
  const replayed_input& input;
  std::set<int> streams;  ///< Those that the command has yet to write to.
  /// Execs the program, with the witness's task.
  std::function<void(const std::string&)> start;
};

/// The checks that failed in the first run. A leak or growth has an explanation, or a sentence on why it has none.
std::vector<report> explain(const explain_request& request);

}  // namespace tenure::tool::explaining
