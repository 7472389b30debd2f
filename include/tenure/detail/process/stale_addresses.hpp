// A test framework's frames are full of pointers to blocks that it has freed. If a test leaked a block at one of those
// addresses, it would seem reachable. So when a check begins those addresses are noted, and are not handed out.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

/// In the word of a block that is not live. It leaves what is needed to report a second free.
constexpr std::uint64_t stale_bits = 0x3f0;

/// If the stack points at `block`, keeps it from the program until the thread's next check begins, and returns true.
__attribute__((noinline)) inline bool withholds(thread_state& own, void* block) noexcept {
  const heap_block place = own.home->heap.word_at(address_of(block));
  if ((place.word & stale_bits) != stale_bits || (place.word & block_bits::live) != 0) return false;
  store_relaxed(*place.slot, place.word & ~stale_bits);
  *static_cast<void**>(block) = own.withheld;
  own.withheld = block;
  return true;
}

__attribute__((noinline)) inline void note_stale_addresses_above(const section& inside) noexcept {
  constexpr std::uintptr_t deepest = std::uintptr_t{256} * 1024;
  thread_state& own = inside.thread();
  heap_table& heap = inside.state().heap;
  const std::uintptr_t sp = address_of(__builtin_frame_address(0));
  if (!own.stack.contains(sp)) return;
  for (std::uintptr_t at = sp; at + 8 <= own.stack.end && at - sp < deepest; at += 8) {
    const std::uintptr_t word = stack_word(at);
    const heap_block place = heap.word_at(word);
    if ((place.word & block_bits::state) != block_bits::freed || heap.containing(word)) continue;
    replace_if(*place.slot, place.word, place.word | stale_bits);
    own.avoids_stale = true;
  }
}

__attribute__((noinline)) inline void note_stale_addresses(const section& inside) noexcept {
  __builtin_unwind_init();  // Puts the registers on the stack too.
  thread_state& own = inside.thread();
  while (void* block = own.withheld) {
    own.withheld = *static_cast<void**>(block);
    real_heap.free(block);
  }
  own.avoids_stale = false;
  note_stale_addresses_above(inside);
  TENURE_DETAIL_KEEP_FRAME();
}

TENURE_DETAIL_CLOSE
