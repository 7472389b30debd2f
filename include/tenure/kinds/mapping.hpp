// The kind for memory mappings.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: `{mmap(...), length}`. MAP_FAILED and null are invalid.
struct mapping {
  struct value_type {
    void* address;
    std::size_t length;
  };
  static constexpr const char* name = "mapping";
  static constexpr auto close_succeeded = zero_is_success;

  static value_type invalid() noexcept { return {MAP_FAILED, 0}; }
  static void* key(value_type pages) noexcept { return pages.address; }
  static std::size_t size(value_type pages) noexcept { return pages.length; }
  static int close(value_type pages) noexcept { return ::munmap(pages.address, pages.length); }
};

TENURE_DETAIL_CLOSE
