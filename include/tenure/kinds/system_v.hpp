// The kinds for System V objects, all for `handle`. Closing removes the object for every process, so only its maker
// should hold one.
#pragma once

#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(detail)

struct system_v_object {
  using value_type = int;
  static constexpr int invalid = -1;
  static constexpr auto close_succeeded = zero_is_success;
};

TENURE_DETAIL_CLOSE

TENURE_DETAIL_OPEN(kinds)

/// From `shmget`. Its memory lasts until the last attachment is closed.
struct segment : detail::system_v_object {
  static constexpr const char* name = "System V segment";
  static int close(int id) noexcept { return ::shmctl(id, IPC_RMID, nullptr); }
};

/// From `semget`.
struct semaphore_set : detail::system_v_object {
  static constexpr const char* name = "System V semaphore set";
  static int close(int id) noexcept { return ::semctl(id, 0, IPC_RMID); }
};

/// From `msgget`.
struct queue : detail::system_v_object {
  static constexpr const char* name = "System V queue";
  static int close(int id) noexcept { return ::msgctl(id, IPC_RMID, nullptr); }
};

TENURE_DETAIL_CLOSE
