// The kind for attached System V shared memory.
#pragma once

#include <sys/shm.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `shmat`, whose `(void*)-1` is invalid. Closing detaches, and leaves the segment.
struct attachment {
  using value_type = void*;
  static constexpr const char* name = "System V attachment";
  static constexpr auto close_succeeded = zero_is_success;

  static void* invalid() noexcept { return reinterpret_cast<void*>(-1); }
  static int close(void* address) noexcept { return ::shmdt(address); }
};

TENURE_DETAIL_CLOSE
