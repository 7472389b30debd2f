// The callable that a user hands to a check, without its type.
#pragma once

#include <tenure/detail/base/config.hpp>
#include <type_traits>

namespace tenure::detail {

template <class Body>
struct body_holder {
  static_assert(std::is_invocable_v<Body&>, "the body must be callable with no arguments, such as [&] { work(); }");
  Body& body;

  static void call(void* holder) {
    static_cast<void>(static_cast<body_holder*>(holder)->body());
    TENURE_DETAIL_KEEP_FRAME();
  }
};

struct any_body {
  void (*call)(void* holder);
  void* holder;
};

}  // namespace tenure::detail
