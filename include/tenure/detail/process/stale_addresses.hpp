// A test framework's frames are full of pointers to blocks that it has freed. If a test leaked a block at one of those
// addresses, it would seem reachable. So when a check begins those addresses are noted, and are not handed out.
#pragma once

#include <tenure/detail/process/bad_free.hpp>

TENURE_DETAIL_OPEN(detail)

/// In the word of a block that is not live. It leaves what is needed to report a second free.
constexpr std::uint64_t stale_bits = 0x3f0;

inline bool is_stale(const heap_block& place) noexcept {
  return (place.word & (stale_bits | block_bits::state)) == (stale_bits | block_bits::freed);
}

/// If the stack points at `block`, keeps it from the program until the thread's next check begins, and returns true.
__attribute__((noinline)) inline bool withholds(thread_state& own, void* block) noexcept {
  const heap_block place = own.home->heap.word_at(address_of(block));
  if (!is_stale(place)) return false;
  store_relaxed(*place.slot, place.word & ~stale_bits);
  *static_cast<void**>(block) = own.withheld;
  own.withheld = block;
  return true;
}

namespace sanitizer {
TENURE_DETAIL_IF_LINKED(void, ignore_object, "__lsan_ignore_object", const void*);
}  // namespace sanitizer

/// A sanitizer's malloc cannot be asked again for another block, so a stale one is taken from it beforehand.
inline void withhold_from_sanitizer(thread_state& own, const heap_block& stale) noexcept {
  constexpr unsigned most_tries = 32;
  const std::size_t size = std::max(stale.size(), sizeof(void*));
  void* others = nullptr;
  for (unsigned tries = 0; tries < most_tries && size < smallest_page && address_of(own.withheld) != stale.address;
       ++tries) {
    void* block = real_heap.malloc(size);
    if (block == nullptr) break;
    std::memset(block, 0, size);
    if (!withholds(own, block)) {
      *static_cast<void**>(block) = std::exchange(others, block);
    } else if (sanitizer::ignore_object != nullptr) {
      sanitizer::ignore_object(block);
    }
  }
  while (others != nullptr) real_heap.free(std::exchange(others, *static_cast<void**>(others)));
}

__attribute__((noinline)) inline void note_stale_addresses_above(const section& inside) noexcept {
  constexpr std::uintptr_t deepest = std::uintptr_t{256} * 1024;
  thread_state& own = inside.thread();
  heap_table& heap = inside.state().heap;
  const std::uintptr_t sp = address_of(__builtin_frame_address(0));
  // AddressSanitizer lets a long time pass before it reuses an address.
  if (!own.stack.contains(sp) || sanitizer::checks_addresses()) return;
  const std::uintptr_t end = std::min(own.stack.end, sp + deepest);
  for (std::uintptr_t at = sp; at + 8 <= end; at += 8) {
    const std::uintptr_t word = stack_word(at);
    const heap_block place = heap.word_at(word);
    if ((place.word & block_bits::state) != block_bits::freed || heap.containing(word)) continue;
    replace_if(*place.slot, place.word, place.word | stale_bits);
    own.avoids_stale = true;
  }
  for (std::uintptr_t at = sp; at + 8 <= end && sanitizer::is_present(); at += 8) {
    const heap_block place = heap.word_at(stack_word(at) & ~std::uintptr_t{15});
    if (is_stale(place)) withhold_from_sanitizer(own, place);
  }
}

TENURE_DETAIL_PER_MODULE inline bool has_retired_free_memory = false;

/// Start-up, such as a framework's parsing of its options, leaves such pointers in globals and on the heap too. So the
/// main thread's first check takes what is free in glibc's main heap, for good.
inline void retire_free_memory(const thread_state& own) noexcept {
  constexpr std::size_t largest_cached = 1032, least = 24;
  if (own.id != own.home->process || !knows_heap_layout() || std::exchange(has_retired_free_memory, true)) return;
  const errno_keeper keep_errno;
  const std::uintptr_t end = address_of(sbrk(0)), key = glibc_cache_key();
  for (std::size_t size = largest_cached * 64; size >= least; size = size > largest_cached ? size / 2 : size - 16) {
    for (std::size_t budget = size > largest_cached ? 2 << 20 : 64 << 10; budget >= size; budget -= size) {
      auto* const block = static_cast<std::uintptr_t*>(real_heap.malloc(size));
      if (block != nullptr) block[1] = key;  // So that a second free of it is still caught.
      if (block == nullptr || address_of(block) >= end) break;
    }
  }
}

__attribute__((noinline)) inline void note_stale_addresses(const section& inside) noexcept {
  __builtin_unwind_init();  // Puts the registers on the stack too.
  thread_state& own = inside.thread();
  while (void* block = own.withheld) {
    own.withheld = *static_cast<void**>(block);
    real_heap.free(block);
  }
  retire_free_memory(own);
  own.avoids_stale = false;
  note_stale_addresses_above(inside);
  TENURE_DETAIL_KEEP_FRAME();
}

TENURE_DETAIL_CLOSE
