// The kind for POSIX timers. Before glibc 2.34, link with -lrt.
#pragma once

#include <unistd.h>

#include <csignal>
#include <ctime>
#include <tenure/owner.hpp>

#if defined(_POSIX_TIMERS) && _POSIX_TIMERS > 0  // macOS has none.
TENURE_DETAIL_OPEN(kinds)

/// For `owner`, since no `timer_t` is invalid: glibc's first timer is null. Its `init(clock[, event])` returns what
/// `timer_create` returns.
struct timer {
  using value_type = ::timer_t;
  static constexpr const char* name = "timer";
  static constexpr auto init_succeeded = zero_is_success;
  static constexpr auto close_succeeded = zero_is_success;
  static constexpr int init_failure = -1;

  static int init(::timer_t* made, ::clockid_t clock, ::sigevent* event = nullptr) noexcept {
    return ::timer_create(clock, event, made);
  }
  static int close(::timer_t* made) noexcept { return ::timer_delete(*made); }
};

TENURE_DETAIL_CLOSE
#endif
