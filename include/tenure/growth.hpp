// Finds what grows with every cycle, whether or not it stays reachable.
#pragma once

#include <cstdint>
#include <tenure/detail/check/body.hpp>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

namespace tenure {

/// How long check_growth goes on. A limit that ends the run with no evidence either way makes it `incomplete`.
struct growth_options {
  std::uint64_t warm_up = 2;            ///< Cycles in which any rise is set-up.
  std::uint64_t min_cycles = 100;       ///< It passes once no site has risen for this many cycles.
  std::uint64_t max_cycles = 10000;     ///< With the warm-up. What is still rising steadily by then fails.
  double max_seconds = 10;              ///< The same in time. It is looked at between cycles.
  std::uint64_t max_bytes = 512 << 20;  ///< The same in bytes gained since the first cycle.
  bool progress = true;                 ///< Shows the cycle after the first second, if stderr is a terminal.
};

#if TENURE_TRACK
namespace detail {
TENURE_DETAIL_API report run_cycles(any_body body, const growth_options& options);
}
#endif

/// Calls `body()` again and again, and fails each site, of any thread, whose live count or bytes keep rising. What rose
/// and levelled off is listed as set-up. An exception from the body passes through. With tracking off the body runs
/// once, and the report is `not_checked`.
template <class Body>
[[nodiscard]] __attribute__((always_inline)) inline report check_growth(
    Body&& body, [[maybe_unused]] const growth_options& options = {}) {
  detail::body_holder<Body> holder{body};
#if TENURE_TRACK
  return detail::run_cycles({holder.call, &holder}, options);
#else
  holder.call(&holder);
  return {};
#endif
}

}  // namespace tenure

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/growth/growth.ipp>
#endif
