// Limits how often a scope allocates, and how much it holds at once.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

namespace tenure {

/// At most this many allocations, freed or not. A realloc is one.
struct max_allocations {
  std::uint64_t count;
};

/// At most this many bytes live at once, of those that the scope allocated.
struct max_peak_bytes {
  std::uint64_t bytes;
};

namespace detail {

class spending;

#if TENURE_TRACK
TENURE_DETAIL_API spending* begin_budget(amount allowed) noexcept;
TENURE_DETAIL_API amount spent_so_far(const spending* spent) noexcept;
TENURE_DETAIL_API report judge_budget(const spending* spent);
TENURE_DETAIL_API void end_budget(spending* spent, bool was_read) noexcept;
#endif

}  // namespace detail

// Members are always inlined, so that a program which mixes tracked and untracked files keeps both forms.

/// Watches what its thread allocates from its construction on: through tracked allocators and, with
/// <tenure/process.hpp>, by malloc and new. It makes no allocation fail. Budgets nest. One that ends without having
/// been read checks by itself, and sends a failure to the failure handler. It must end on the thread that made it.
class budget {
 public:
  __attribute__((always_inline)) explicit budget(max_allocations most) noexcept : budget(most, {unlimited}) {}
  __attribute__((always_inline)) explicit budget(max_peak_bytes peak) noexcept : budget({unlimited}, peak) {}
  budget(const budget&) = delete;
  budget& operator=(const budget&) = delete;

#if TENURE_TRACK
  __attribute__((always_inline)) budget(max_allocations most, max_peak_bytes peak) noexcept
      : spent_(detail::begin_budget({most.count, peak.bytes})) {}
  __attribute__((always_inline)) ~budget() { detail::end_budget(spent_, was_read_); }

  /// The allocations so far as `count`, and the peak as `bytes`. Both are 0 with tracking off.
  [[nodiscard]] __attribute__((always_inline)) amount spent() const noexcept { return detail::spent_so_far(spent_); }

  /// Fails if a limit has been passed, with the sites that allocated or that made up the peak.
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() const {
    was_read_ = true;
    return detail::judge_budget(spent_);
  }
#else
  __attribute__((always_inline)) budget(max_allocations /*most*/, max_peak_bytes /*peak*/) noexcept {}
  __attribute__((always_inline)) ~budget() {}  // NOLINT(modernize-use-equals-default): as when tracked.
  [[nodiscard]] __attribute__((always_inline)) amount spent() const noexcept { return {}; }
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() const { return {}; }
#endif

 private:
  static constexpr std::uint64_t unlimited = ~std::uint64_t{0};

  [[maybe_unused]] detail::spending* spent_ = nullptr;
  [[maybe_unused]] mutable bool was_read_ = false;
};

}  // namespace tenure

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/budget.ipp>
#endif
