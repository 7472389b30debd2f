// The kind for libraries loaded at run time.
#pragma once

#include <dlfcn.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `dlopen`, which counts its calls and returns the same value for each.
struct library {
  using value_type = void*;
  static constexpr const char* name = "dlopen library";
  static constexpr bool repeats = true;
  static constexpr auto close_succeeded = zero_is_success;

  static int close(void* loaded) { return ::dlclose(loaded); }
};

TENURE_DETAIL_CLOSE
