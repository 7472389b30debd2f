// Finds growth in a program that has its own loop: by marking each cycle, or by subtracting two snapshots.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

namespace tenure {
namespace detail {

struct counted_moment;
struct marked_cycles;

#if TENURE_TRACK
TENURE_DETAIL_API counted_moment* count_moment() noexcept;
TENURE_DETAIL_API void discard(counted_moment* moment) noexcept;
TENURE_DETAIL_API report list_moment(const counted_moment* moment);
TENURE_DETAIL_API report compare_moments(const counted_moment* earlier, const counted_moment* later);
TENURE_DETAIL_API marked_cycles* begin_cycles(std::uint64_t warm_up) noexcept;
TENURE_DETAIL_API void discard(marked_cycles* cycles) noexcept;
TENURE_DETAIL_API void mark_cycle(marked_cycles* cycles) noexcept;
TENURE_DETAIL_API report judge_cycles(marked_cycles* cycles);
#endif

}  // namespace detail

// Members are always inlined, so that a program which mixes tracked and untracked files keeps both forms.

/// What is live at each site, in all threads, when it is constructed. It is itself in no check.
class snapshot {
 public:
  snapshot(const snapshot&) = delete;
  snapshot& operator=(const snapshot&) = delete;

  __attribute__((always_inline)) snapshot(snapshot&& other) noexcept : moment_(other.moment_) {
    other.moment_ = nullptr;
  }
  __attribute__((always_inline)) snapshot& operator=(snapshot&& other) noexcept {
    detail::counted_moment* const taken = other.moment_;
    other.moment_ = moment_;
    moment_ = taken;
    return *this;
  }

#if TENURE_TRACK
  __attribute__((always_inline)) snapshot() noexcept : moment_(detail::count_moment()) {}
  __attribute__((always_inline)) ~snapshot() { detail::discard(moment_); }

  /// Lists every site. Nothing in it fails.
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() const { return detail::list_moment(moment_); }

  /// Lists each site that has more live in `later`, by how much more, largest first. Nothing in it fails.
  [[nodiscard]] __attribute__((always_inline)) friend tenure::report operator-(const snapshot& later,
                                                                               const snapshot& earlier) {
    return detail::compare_moments(earlier.moment_, later.moment_);
  }
#else
  __attribute__((always_inline)) snapshot() noexcept {}  // NOLINT(modernize-use-equals-default): as when tracked.
  __attribute__((always_inline)) ~snapshot() {}          // NOLINT(modernize-use-equals-default): as when tracked.
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() const { return {}; }
  [[nodiscard]] __attribute__((always_inline)) friend tenure::report operator-(const snapshot&, const snapshot&) {
    return {};
  }
#endif

 private:
  detail::counted_moment* moment_ = nullptr;
};

/// check_growth for a loop that the program runs itself. Use it from one thread at a time.
class growth_watch {
 public:
  growth_watch(const growth_watch&) = delete;
  growth_watch& operator=(const growth_watch&) = delete;

#if TENURE_TRACK
  /// Any rise in the first `warm_up` cycles is set-up.
  __attribute__((always_inline)) explicit growth_watch(std::uint64_t warm_up = 2) noexcept
      : cycles_(detail::begin_cycles(warm_up)) {}
  __attribute__((always_inline)) ~growth_watch() { detail::discard(cycles_); }

  /// Call at the same point of every cycle. Ever fewer of the calls count what is live, so the loop may run for ever.
  __attribute__((always_inline)) void mark() noexcept { detail::mark_cycle(cycles_); }

  /// The verdict on the cycles so far. Call it between cycles, as often as you like.
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() { return detail::judge_cycles(cycles_); }
#else
  __attribute__((always_inline)) explicit growth_watch(std::uint64_t /*warm_up*/ = 2) noexcept {}
  __attribute__((always_inline)) ~growth_watch() {}  // NOLINT(modernize-use-equals-default): as when tracked.
  __attribute__((always_inline)) void mark() noexcept {}
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() { return {}; }
#endif

 private:
  [[maybe_unused]] detail::marked_cycles* cycles_ = nullptr;
};

}  // namespace tenure

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/snapshot.ipp>
#endif
