// The kind for directory streams.
#pragma once

#include <dirent.h>

#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `opendir` or `fdopendir`.
struct directory {
  using value_type = DIR*;
  static constexpr const char* name = "DIR";
  static constexpr auto close_succeeded = zero_is_success;

  static int close(DIR* stream) { return ::closedir(stream); }
};

TENURE_DETAIL_CLOSE
