// The kind for file descriptors.
#pragma once

#include <unistd.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`. Every negative number is invalid.
/// A failed close is never retried: Linux has freed the number even after EINTR, and another thread may have it.
struct descriptor : detail::holds_descriptor {
  using value_type = int;
  static constexpr const char* name = "descriptor";
  static constexpr int invalid = -1;
  static constexpr auto close_succeeded = zero_is_success;

  static bool valid(int number) noexcept { return number >= 0; }
  static int close(int number) { return ::close(number); }
};

TENURE_DETAIL_CLOSE
