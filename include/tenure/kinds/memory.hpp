// The kind for memory from malloc.
#pragma once

#include <cstdlib>
#include <tenure/handle.hpp>

namespace tenure::detail {
inline void free_block(const volatile void* block) noexcept { std::free(const_cast<void*>(block)); }
}  // namespace tenure::detail

namespace tenure::kinds {

/// For `handle`: a `T*` from `malloc`, `strdup`, `getline` and the like. No destructor is run.
template <class T = void>
struct memory {
  using value_type = T*;
  static constexpr const char* name = "malloc memory";
  static constexpr auto close = detail::free_block;  // One closer for every T, so that these handles convert.
};

}  // namespace tenure::kinds
