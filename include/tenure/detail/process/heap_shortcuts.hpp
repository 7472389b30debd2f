// The usual malloc and free, with everything unusual left to heap_events.hpp. Only plain numbers are passed around
// here: a struct whose address is taken lives in memory, and the stalls on reloading it were a third of the cost.
#pragma once

#include <tenure/detail/process/heap_events.hpp>

TENURE_DETAIL_OPEN(detail)

// Unoptimised, clang gives these a frame that a small fibre has no room for.
#if defined(__clang__) && !defined(__OPTIMIZE__) && !defined(TENURE_DETAIL_OPTIMISE_HOT_PATHS)
constexpr bool has_shortcuts = false;
#else
constexpr bool has_shortcuts = true;
#endif

/// Begins a section by hand, if there is nothing to catch up with and nobody is watching.
TENURE_DETAIL_INLINED bool enter_quickly(thread_state* own) noexcept {
  if (TENURE_DETAIL_UNLIKELY(own == nullptr || load_relaxed(own->busy) || own->watcher != nullptr)) return false;
  store_relaxed(own->busy, true);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (TENURE_DETAIL_LIKELY(load_acquire(*own->clock) == own->epoch && own->group_id != ageless_cohort)) return true;
  store_release(own->busy, false);
  return false;
}

TENURE_DETAIL_INLINED void count_own_block(thread_state& own, std::int64_t step) noexcept {
  store_release(own.group->held[block_tally], load_relaxed(own.group->held[block_tally]) + step);
}

__attribute__((noinline)) TENURE_DETAIL_OPTIMISED inline bool insert_anywhere(heap_table& heap, std::uintptr_t address,
                                                                              std::size_t size,
                                                                              std::uint64_t word) noexcept {
  return heap.insert(address, size, word);
}

/// Most blocks are small, and lie within a page that has had others.
TENURE_DETAIL_INLINED bool insert_quickly(thread_state& own, std::uintptr_t address, std::size_t size,
                                          std::uint64_t word) noexcept {
  heap_table::leaf* const home = own.leaves.at(own.home->heap, address);
  const std::size_t index = own.leaves.granule_of(address);
  if (TENURE_DETAIL_UNLIKELY(home == nullptr || size >= block_bits::large ||
                             (address ^ (address + size)) >> heap_table::page_bits != 0 ||
                             load_relaxed(home->used[index / heap_table::granules_in_page]) == 0))
    return insert_anywhere(own.home->heap, address, size, word);
  store_release(home->words[index],
                word | block_bits::live_at(address) | std::uint64_t{size} << block_bits::size_shift);
  return true;
}

/// A pointer that is held across a call gets saved on the stack, where it could later hide a leak.
TENURE_DETAIL_INLINED std::uintptr_t inverted(std::uintptr_t word) noexcept {
  word = ~word;
  __asm__ volatile("" : "+r"(word) : : "memory");
  return word;
}

TENURE_DETAIL_INLINED void* allocate_quickly(hooked_call& call, std::uintptr_t pc, std::uintptr_t sp, std::uintptr_t fp,
                                             std::size_t size, block_family family) noexcept {
  if (!has_shortcuts) return allocate_block(call, {pc, sp, fp}, size, family);
  constexpr std::size_t least_usable = 24;
  thread_state* const own = hooked_thread;
  const site_id label = load_acquire(call.label);
  if (TENURE_DETAIL_UNLIKELY(own == nullptr || size > small_block || label == 0 || sp == 0 ||
                             (own->keep_depth | own->internal_depth) != 0 || own->trail == nullptr ||
                             runtime.loader_code.contains(pc) || runtime.allocator.contains(pc) ||
                             own->store->wants_collection() || !enter_quickly(own))) {
    return allocate_block(call, {pc, sp, fp}, size, family);
  }
  own->trail->begin(*own, label, pc, sp, fp, depth_limit(*own));
  void* block = real_heap.malloc(padded(size));
  while (TENURE_DETAIL_UNLIKELY(own->avoids_stale) && block != nullptr && withholds(*own, block))
    block = real_heap.malloc(padded(size));
  if (TENURE_DETAIL_LIKELY(block != nullptr)) {
    if (size <= least_usable) {
      __builtin_memset(block, 0, least_usable);
    } else {
      std::memset(block, 0, size);
    }
    const std::uintptr_t hidden = inverted(address_of(block));
    const std::uint64_t word = block_word(family, own->trail->result(*own->store), own->group_id);
    block = pointer_to(inverted(hidden));
    if (TENURE_DETAIL_LIKELY(insert_quickly(*own, address_of(block), size, word))) {
      count_own_block(*own, 1);
    } else {
      own->home->note_gap(lost_blocks);
    }
  }
  store_release(own->busy, false);
  return block;
}

/// False if free_block has to do it.
TENURE_DETAIL_INLINED bool free_quickly(void* pointer, block_family family, std::size_t size = any_size) noexcept {
  if (!has_shortcuts) return false;
  if (pointer == nullptr) return true;
  thread_state* const own = hooked_thread;
  const std::uintptr_t address = address_of(pointer);

  if (TENURE_DETAIL_UNLIKELY(address % 8 != 0 || !enter_quickly(own))) return false;
  heap_table::leaf* const home = own->leaves.at(own->home->heap, address);
  std::uint64_t* const slot = home != nullptr ? &home->words[own->leaves.granule_of(address)] : nullptr;
  const std::uint64_t word = slot != nullptr ? load_acquire(*slot) : 0;
  const bool plain =
      (word & 0xff) == (block_bits::live_at(address) | block_word(family, 0, 0)) &&
      (size == any_size || (size == (word >> block_bits::size_shift & block_bits::large) && size != block_bits::large));
  if (TENURE_DETAIL_LIKELY(plain)) {
    store_release(*slot, word ^ block_bits::state);
    const auto cohort = static_cast<cohort_id>(word >> block_bits::cohort_shift);
    if (TENURE_DETAIL_LIKELY(cohort == own->group_id)) {
      count_own_block(*own, -1);
    } else {
      add_atomically(own->home->cohorts[cohort].adjusted[block_tally], -1);
    }
    real_heap.free(pointer);
  }
  store_release(own->busy, false);
  return plain;
}

TENURE_DETAIL_CLOSE
