// The kind for POSIX message queues. Before glibc 2.34, link with -lrt.
#pragma once

#include <tenure/handle.hpp>

#if __has_include(<mqueue.h>)  // macOS has none.
#include <mqueue.h>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `mq_open`, which gives a descriptor on Linux and a pointer on FreeBSD. Closing leaves the name.
struct message_queue : detail::holds_descriptor {
  using value_type = ::mqd_t;
  static constexpr const char* name = "message queue";
  static constexpr auto close_succeeded = zero_is_success;

  static value_type invalid() noexcept { return value_type(-1); }
  static int close(::mqd_t opened) noexcept { return ::mq_close(opened); }
};

TENURE_DETAIL_CLOSE
#endif
