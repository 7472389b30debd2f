// The kind for the results of getaddrinfo.
#pragma once

#include <netdb.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`. Its `init(node, service, hints)` returns what `getaddrinfo` returns.
struct addresses {
  using value_type = ::addrinfo*;
  static constexpr auto init_succeeded = zero_is_success;
  static constexpr int init_failure = EAI_MEMORY;

  static int init(::addrinfo** list, const char* node, const char* service, const ::addrinfo* hints = nullptr) {
    return ::getaddrinfo(node, service, hints, list);
  }
  static void close(::addrinfo* list) noexcept { ::freeaddrinfo(list); }
};

TENURE_DETAIL_CLOSE
