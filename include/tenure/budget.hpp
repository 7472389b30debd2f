// Limits how often a scope allocates, and how much it holds at once.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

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

spending* begin_budget(amount allowed) noexcept;
amount spent_so_far(const spending* spent) noexcept;
report judge_budget(const spending* spent);
void end_budget(spending* spent, bool was_read) noexcept;

}  // namespace detail

// Members are always inlined, so that a program which mixes tracked and untracked files keeps both forms.

/// Watches what its thread allocates from its construction on: through tracked allocators and, with
/// <tenure/process.hpp>, by malloc and new. It makes no allocation fail. Budgets nest. One that ends without having
/// been read checks by itself, and sends a failure to the failure handler. It must end on the thread that made it.
class [[nodiscard]] budget {
 public:
  [[nodiscard]] TENURE_DETAIL_INLINED explicit budget(max_allocations most) noexcept : budget(most, {unlimited}) {}
  [[nodiscard]] TENURE_DETAIL_INLINED explicit budget(max_peak_bytes peak) noexcept : budget({unlimited}, peak) {}
  budget(const budget&) = delete;
  budget& operator=(const budget&) = delete;

  [[nodiscard]] TENURE_DETAIL_INLINED budget(max_allocations most, max_peak_bytes peak) noexcept
      : spent_(TENURE_DETAIL_IF_TRACKED(detail::begin_budget({most.count, peak.bytes}))) {}
  TENURE_DETAIL_INLINED ~budget() { TENURE_DETAIL_IF_TRACKED(detail::end_budget(spent_, was_read_)); }

  /// The allocations so far as `count`, and the peak as `bytes`. Both are 0 with tracking off.
  [[nodiscard]] TENURE_DETAIL_INLINED amount spent() const noexcept {
    return TENURE_DETAIL_IF_TRACKED(detail::spent_so_far(spent_));
  }

  /// Fails if a limit has been passed, with the sites that allocated or that made up the peak.
  [[nodiscard]] TENURE_DETAIL_INLINED tenure::report report() const {
    was_read_ = true;
    return TENURE_DETAIL_IF_TRACKED(detail::judge_budget(spent_));
  }

 private:
  static constexpr std::uint64_t unlimited = ~std::uint64_t{0};

  detail::spending* spent_;
  mutable bool was_read_ = false;
};

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/budget.ipp>
#endif
