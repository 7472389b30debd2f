// The kind for memory from malloc.
#pragma once

#include <cstdlib>
#include <tenure/handle.hpp>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: a `T*` from `malloc`, `strdup`, `getline` and the like. No destructor is run.
template <class T = void>
struct memory {
  using value_type = T*;
  static constexpr const char* name = "malloc memory";

  static void close(T* block) noexcept { std::free(const_cast<std::remove_cv_t<T>*>(block)); }
};

TENURE_DETAIL_CLOSE

TENURE_DETAIL_OPEN(detail)
template <class T>
struct closes_as<kinds::memory<T>> : by_value<kinds::memory<>> {};
TENURE_DETAIL_CLOSE
