// Drops the stacks that no block has any longer, so that their memory follows what is live.
#pragma once

#include <tenure/detail/registry/section.hpp>

TENURE_DETAIL_OPEN(detail)

/// A freed block keeps its stack through one collection, for the report of a second free. Returns the words read.
TENURE_DETAIL_OPTIMISED inline std::size_t mark_stacks(heap_table::leaf& home, stack_store& stacks) noexcept {
  constexpr std::uint64_t one = 1, without_cohort = (one << block_bits::cohort_shift) - 1;
  std::size_t searched = 0;
  for (std::size_t page = 0; page < heap_table::pages; ++page) {
    if (home.used[page] == 0) continue;
    searched += heap_table::granules_in_page;
    for (std::size_t i = 0; i < heap_table::granules_in_page; ++i) {
      std::uint64_t& word = home.words[page * heap_table::granules_in_page + i];
      const std::uint64_t state = word & block_bits::state;
      if (block_bits::stack_in(word) == 0 || state == block_bits::size_word) continue;
      if (state == block_bits::freed)
        word &= word > without_cohort ? without_cohort : (one << block_bits::stack_shift) - 1;
      stacks.mark(block_bits::stack_in(word));
    }
  }
  return searched;
}

inline void mark_and_sweep(registry& state) noexcept {
  std::size_t searched = 0;
  state.heap.for_each_leaf(
      [&](heap_table::leaf& home, std::uintptr_t) { searched += mark_stacks(home, state.stacks); });
  for (thread_state* each = state.threads; each != nullptr; each = each->next) {
    if (each->trail != nullptr) each->trail->forget();
  }
  state.stacks.sweep(searched);
}

/// Call it at the start of a section that is not nested. While there is room, it would rather do nothing than keep the
/// program waiting.
__attribute__((noinline)) inline void collect_stacks(thread_state& own) noexcept {
  registry& state = *own.home;
  const errno_keeper keep_errno;
  if (state.process != process_id()) return;  // A child of vfork.
  const bool has_ended = own.with_room([&] {
    const signals_blocked no_handlers;
    if (!state.stacks.announce_collection()) return false;
    const registry_pause paused(own, state.stacks.is_crowded() ? 1000 : 50);
    if (paused.has_begun() && state.stacks.wants_collection() && state.stacks.begin_collection(paused.complete()))
      mark_and_sweep(state);
    state.stacks.end_collection();
    return paused.has_begun();
  }) != 0;
  // The thread that is in the way may be waiting for a processor, while this one would use up the room.
  if (!has_ended && state.stacks.is_crowded()) sleep_microseconds(100);
}

TENURE_DETAIL_CLOSE
