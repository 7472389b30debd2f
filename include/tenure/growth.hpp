// Finds what grows with every cycle, whether or not it stays reachable.
#pragma once

#include <cstdint>
#include <tenure/detail/check/body.hpp>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// How long check_growth goes on. A limit that ends the run with no evidence either way makes it `incomplete`.
struct growth_options {
  std::uint64_t warm_up = 2;            ///< Cycles in which any rise is set-up.
  std::uint64_t min_cycles = 100;       ///< It passes once no site has risen for this many cycles.
  std::uint64_t max_cycles = 10000;     ///< With the warm-up. What is still rising steadily by then fails.
  double max_seconds = 10;              ///< The same in time. It is looked at between cycles.
  std::uint64_t max_bytes = 512 << 20;  ///< The same in bytes gained since the first cycle.
  bool progress = true;                 ///< Shows the cycle after the first second, if stderr is a terminal.
};

namespace detail {

struct marked_cycles;

report run_cycles(any_body body, const growth_options& options);
marked_cycles* begin_cycles(std::uint64_t warm_up) noexcept;
void discard(marked_cycles* cycles) noexcept;
void mark_cycle(marked_cycles* cycles) noexcept;
report judge_cycles(marked_cycles* cycles);

}  // namespace detail

/// Calls `body()` again and again, and fails each site, of any thread, whose live count or bytes keep rising. What rose
/// and levelled off is listed as set-up. An exception from the body passes through. With tracking off the body runs
/// once, and the report is `not_checked`.
template <class Body>
[[nodiscard]] TENURE_DETAIL_INLINED report check_growth(Body&& body, const growth_options& options = {}) {
  detail::body_holder<Body> holder{body};
  if constexpr (TENURE_TRACK == 0) holder.call(&holder);
  return TENURE_DETAIL_IF_TRACKED(detail::run_cycles({holder.call, &holder}, options));
}

/// check_growth for a loop that the program runs itself. Use it from one thread at a time.
class growth_watch {
 public:
  /// Any rise in the first `warm_up` cycles is set-up.
  TENURE_DETAIL_INLINED explicit growth_watch(std::uint64_t warm_up = 2) noexcept
      : cycles_(TENURE_DETAIL_IF_TRACKED(detail::begin_cycles(warm_up))) {}
  growth_watch(const growth_watch&) = delete;
  growth_watch& operator=(const growth_watch&) = delete;
  TENURE_DETAIL_INLINED ~growth_watch() { TENURE_DETAIL_IF_TRACKED(detail::discard(cycles_)); }

  /// Call at the same point of every cycle. Ever fewer of the calls count what is live, so the loop may run for ever.
  TENURE_DETAIL_INLINED void mark() noexcept { TENURE_DETAIL_IF_TRACKED(detail::mark_cycle(cycles_)); }

  /// The verdict on the cycles so far. Call it between cycles, as often as you like.
  [[nodiscard]] TENURE_DETAIL_INLINED tenure::report report() {
    return TENURE_DETAIL_IF_TRACKED(detail::judge_cycles(cycles_));
  }

 private:
  detail::marked_cycles* cycles_;
};

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/growth/growth.ipp>
#endif
