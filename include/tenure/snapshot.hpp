// What is live at one moment, and what has risen between two.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

struct counted_moment;

counted_moment* count_moment() noexcept;
void discard(counted_moment* moment) noexcept;
report list_moment(const counted_moment* moment);
report compare_moments(const counted_moment* earlier, const counted_moment* later);
}  // namespace detail

// Members are always inlined, so that a program which mixes tracked and untracked files keeps both forms.

/// What is live at each site, in all threads, when it is constructed. It is itself in no check.
class snapshot {
 public:
  snapshot(const snapshot&) = delete;
  snapshot& operator=(const snapshot&) = delete;

  TENURE_DETAIL_INLINED snapshot(snapshot&& other) noexcept : moment_(other.moment_) { other.moment_ = nullptr; }
  TENURE_DETAIL_INLINED snapshot& operator=(snapshot&& other) noexcept {
    detail::counted_moment* const taken = other.moment_;
    other.moment_ = moment_;
    moment_ = taken;
    return *this;
  }

  TENURE_DETAIL_INLINED snapshot() noexcept : moment_(TENURE_DETAIL_IF_TRACKED(detail::count_moment())) {}
  TENURE_DETAIL_INLINED ~snapshot() { TENURE_DETAIL_IF_TRACKED(detail::discard(moment_)); }

  /// Lists every site. Nothing in it fails.
  [[nodiscard]] TENURE_DETAIL_INLINED tenure::report report() const {
    return TENURE_DETAIL_IF_TRACKED(detail::list_moment(moment_));
  }

  /// Lists each site that has more live in `later`, by how much more, largest first. Nothing in it fails.
  [[nodiscard]] TENURE_DETAIL_INLINED friend tenure::report operator-(const snapshot& later, const snapshot& earlier) {
    return TENURE_DETAIL_IF_TRACKED(detail::compare_moments(earlier.moment_, later.moment_));
  }

 private:
  detail::counted_moment* moment_ = nullptr;
};

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/snapshot.ipp>
#endif

#if __has_include(<tenure/growth.hpp>)
#include <tenure/growth.hpp>  // Programs find growth_watch through this header too.
#endif
