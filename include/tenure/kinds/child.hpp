// The kind for child processes.
#pragma once

#include <sys/types.h>
#include <sys/wait.h>

#include <cerrno>
#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `fork` or `posix_spawn`. Only a positive id is valid, so the child's own handle is empty.
/// Closing waits until the child has ended, and returns its status as `waitpid` gives it, or -1.
struct child {
  using value_type = ::pid_t;
  static constexpr const char* name = "child process";
  static constexpr ::pid_t invalid = -1;

  static bool valid(::pid_t id) noexcept { return id > 0; }
  static bool close_succeeded(int status) noexcept { return status != -1; }
  static int close(::pid_t id) {
    int status = 0;
    while (::waitpid(id, &status, 0) < 0) {
      if (errno != EINTR) return -1;
    }
    return status;
  }
};

TENURE_DETAIL_CLOSE
