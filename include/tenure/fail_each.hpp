// Finds leaks on error paths, by failing each acquisition in turn.
#pragma once

#include <cstdint>
#include <tenure/detail/check/body.hpp>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Which calls fail_each fails, and where it runs the body.
struct fail_each_options {
  bool keep_failing = false;  ///< Fails every acquisition from the chosen one on, and not that one alone.
  bool isolate = false;       ///< Gives each run a child process, so that a crash or a hang is a finding.
  bool warm_up = true;        ///< Runs the body until its lazy set-up is done. Off, with `isolate`, fails that too.
  std::uint64_t replay = 0;   ///< Fails only this acquisition: the `replay` of a finding.
  std::uint64_t max_runs = 10000;  ///< More acquisitions than this make the check `incomplete`.
  double hang_seconds = 10;        ///< How long an isolated run may take.
};

namespace detail {
report run_failures(any_body body, const fail_each_options& options);
}

/// Calls `body()` again and again, failing the first acquisition that it makes on this thread, then the second, and so
/// on, and checks for leaks and misuse after each run. The body may let the resulting exception out. One that acquires
/// nothing, or does not repeat itself, makes the check `incomplete`. No later check repeats what this one failed on.
/// With tracking off the body runs once, and the report is `not_checked`.
template <class Body>
[[nodiscard]] TENURE_DETAIL_INLINED report fail_each(Body&& body, const fail_each_options& options = {}) {
  detail::body_holder<Body> holder{body};
  if constexpr (TENURE_TRACK == 0) holder.call(&holder);
  return TENURE_DETAIL_IF_TRACKED(detail::run_failures({holder.call, &holder}, options));
}

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/fail_each/fail_each.ipp>
#endif
