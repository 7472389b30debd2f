// The kind for named semaphores.
#pragma once

#include <semaphore.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `sem_open`, which counts its calls and returns the same value for one name. Closing leaves the
/// name.
struct semaphore {
  using value_type = ::sem_t*;
  static constexpr const char* name = "named semaphore";
  static constexpr bool repeats = true;
  static constexpr auto close_succeeded = zero_is_success;

  static ::sem_t* invalid() noexcept { return SEM_FAILED; }
  static int close(::sem_t* opened) noexcept { return ::sem_close(opened); }
};

TENURE_DETAIL_CLOSE
