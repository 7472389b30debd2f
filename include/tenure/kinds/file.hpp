// The kind for C streams.
#pragma once

#include <cstdio>
#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: from `fopen`, `fdopen` or `tmpfile`. Buffered data that cannot be written is a failed close.
struct file {
  using value_type = std::FILE*;
  static constexpr const char* name = "FILE";
  static constexpr auto close_succeeded = zero_is_success;

  static int close(std::FILE* stream) { return std::fclose(stream); }
};

TENURE_DETAIL_CLOSE
