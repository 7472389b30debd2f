// The callable that a user hands to a check, without its type.
#pragma once

#include <cstdint>
#include <tenure/detail/base/config.hpp>
#include <type_traits>

TENURE_DETAIL_OPEN(detail)

template <class Body>
struct body_holder {
  static_assert(std::is_invocable_v<Body&>, "the body must be callable with no arguments, such as [&] { work(); }");
  Body& body;

  static void call(void* holder) {
    static_cast<void>(static_cast<body_holder*>(holder)->body());
    TENURE_DETAIL_KEEP_FRAME();
  }
};

/// A positive time that a user has given, which may be infinite.
inline std::uint64_t in_milliseconds(double seconds) noexcept {
  return static_cast<std::uint64_t>((seconds < 1e12 ? seconds : 1e12) * 1000);
}

struct any_body {
  void (*call)(void* holder);
  void* holder;
};

TENURE_DETAIL_CLOSE
