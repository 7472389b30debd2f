// A finding's stack as Boost.Stacktrace's frames. Needs Boost's headers, so <tenure/tenure.hpp> leaves it out.
#pragma once

#include <boost/stacktrace/frame.hpp>
#include <tenure/detail/symbols/frame.hpp>
#include <vector>

TENURE_DETAIL_BEGIN_NAMESPACE

/// One frame for each real call, innermost first: an inlined function and an intercepted call such as malloc have no
/// address of their own. Each points into its call instruction, so that Boost finds the line of the call and not the
/// next one. The frames mean something only in the process that made the report, while their modules are loaded.
[[nodiscard]] inline std::vector<boost::stacktrace::frame> to_boost(const call_stack& stack) {
  std::vector<boost::stacktrace::frame> frames;
  for (const frame& call : stack) {
    if (call.address != 0 && !call.inlined) frames.emplace_back(reinterpret_cast<const void*>(call.address - 1));
  }
  return frames;
}

TENURE_DETAIL_END_NAMESPACE
