// Success rules: how to read the status that a C function returns. Any `bool rule(status)` of your own works too.
#pragma once

#include <tenure/detail/base/config.hpp>
#include <type_traits>

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

/// Lets a rule be one plain function, and so a template argument, whatever the type of the status.
struct status_number {
  template <class Status>
  constexpr status_number(Status status) noexcept {
    if constexpr (std::is_pointer_v<Status>) {
      value = status == nullptr ? 0 : 1;
    } else {
      static_assert(std::is_integral_v<Status> || std::is_enum_v<Status>,
                    "this status is no number or pointer: write a rule of your own, bool rule(status)");
      value = static_cast<long long>(status);
    }
  }

  long long value = 0;
};

}  // namespace detail

/// As most of POSIX, zlib and SQLite.
constexpr bool zero_is_success(detail::status_number status) noexcept { return status.value == 0; }

/// For `true`, 1, or a pointer that is not null.
constexpr bool nonzero_is_success(detail::status_number status) noexcept { return status.value != 0; }

/// For a count or a negative error.
constexpr bool nonnegative_is_success(detail::status_number status) noexcept { return status.value >= 0; }

/// For one particular status.
template <auto Success>
constexpr bool success_is(detail::status_number status) noexcept {
  return status.value == detail::status_number{Success}.value;
}

/// For a function that returns something but cannot fail. An owner with this rule never throws.
constexpr std::true_type always_succeeds(detail::status_number /*status*/) noexcept { return {}; }

TENURE_DETAIL_END_NAMESPACE
