// Tracking by hand, for pools, arenas and the allocator hooks of C libraries.
#pragma once

#include <cstddef>
#include <tenure/detail/wrap/memory_block.hpp>
#include <tenure/usage.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

inline resource_type memory_type(const char* name) noexcept {
  if (name == nullptr) name = unnamed::name;
  return {name, TENURE_DETAIL_STD(strlen)(name), resource_form::memory};
}

}  // namespace detail

/// Call after handing out a block. It is a leak until untrack. A null `block` is ignored, and `name` is copied.
TENURE_DETAIL_BY_MODE inline void track(const void* block, std::size_t bytes, const char* name = nullptr) noexcept {
  detail::resource_type type = detail::memory_type(name);
  if (block != nullptr) detail::note_acquired(detail::named_block{type, block, bytes, nullptr});
}

/// Call before taking a block back, with the arguments that track was given. Anything else is misuse.
TENURE_DETAIL_BY_MODE inline void untrack(const void* block, std::size_t bytes, const char* name = nullptr) noexcept {
  detail::resource_type type = detail::memory_type(name);
  if (block != nullptr) detail::note_released(detail::named_block{type, block, bytes, nullptr});
}

TENURE_DETAIL_END_NAMESPACE

// For the `record` setting. Only the headers that track memory pay for compiling it.
#if TENURE_DETAIL_INLINE_RUNTIME && __has_include(<tenure/recorder.hpp>)
#include <tenure/recorder.hpp>
#endif
