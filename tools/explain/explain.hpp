// tenure run --explain: adds to each finding of the first run what can be found out about it.
#pragma once

#include "replayed_input.hpp"
#include "scenes.hpp"

#include <chrono>

namespace tenure::tool {

struct explain_request {
  /// Execs the program, with the witness's task.
  std::function<void(const std::string&)> start;
  const replayed_input& input;
  std::chrono::steady_clock::duration first_time;
};

/// Fills in the explanations of the failing leaks and growth. Does not throw: what fails is said there.
void explain(first_run& first, const explain_request& request) noexcept;

}  // namespace tenure::tool
