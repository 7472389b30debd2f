// The kind for memory from malloc.
#pragma once

#include <cstdlib>
#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(detail)
inline void free_memory(const volatile void* block) noexcept { std::free(const_cast<void*>(block)); }
TENURE_DETAIL_CLOSE

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: a `T*` from `malloc`, `strdup`, `getline` and the like. No destructor is run.
template <class T = void>
struct memory {
  using value_type = T*;
  static constexpr const char* name = "malloc memory";
  static constexpr auto close = detail::free_memory;  // One closer for every T, so that these handles convert.
};

TENURE_DETAIL_CLOSE
