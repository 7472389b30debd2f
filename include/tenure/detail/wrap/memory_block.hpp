// A block of tracked memory, as a subject for notify.hpp.
#pragma once

#include <new>
#include <tenure/detail/base/memory_note.hpp>
#include <tenure/detail/wrap/naming.hpp>
#include <tenure/detail/wrap/notify.hpp>

TENURE_DETAIL_OPEN(detail)

/// A block whose name is known at compile time.
template <class Tag>
struct tagged_block {
  static resource_type& type() noexcept { return stored_type<name_of_tag<Tag>, resource_form::memory>::value; }
  [[nodiscard]] resource describe() const noexcept {
    TENURE_DETAIL_NOTE_TRACKED_MEMORY(Tag);
    return {&type(), number_of(address), holder, bytes};
  }

  const volatile void* address;
  std::size_t bytes;
  const void* holder;
};

/// A block whose name is known at run time.
struct named_block {
  [[nodiscard]] resource_type& type() const noexcept { return named; }
  template <class Tag = void>
  [[nodiscard]] resource describe() const noexcept {
    TENURE_DETAIL_NOTE_TRACKED_MEMORY(Tag);
    return {&named, number_of(address), holder, bytes};
  }

  resource_type& named;
  const volatile void* address;
  std::size_t bytes;
  const void* holder;
};

/// Throws std::bad_alloc if fail_each chose this allocation. Without exceptions an allocator has no way to fail.
template <class Block>
void fail_if_planned([[maybe_unused]] const Block& block) {
#if TENURE_DETAIL_EXCEPTIONS
  if (failure_is_planned(block)) throw std::bad_alloc{};
#endif
}

TENURE_DETAIL_CLOSE
