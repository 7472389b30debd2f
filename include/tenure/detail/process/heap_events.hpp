// What allocating and freeing do to the registry.
#pragma once

#include <tenure/detail/process/clearing.hpp>
#include <tenure/detail/process/stale_addresses.hpp>
#include <tenure/detail/registry/stack_collection.hpp>

TENURE_DETAIL_OPEN(detail)

/// Serves the few blocks that dlsym may ask for before the real allocator is known.
class early_heap {
 public:
  void* allocate(std::size_t size) noexcept {
    if (size > sizeof space_) return nullptr;
    const std::size_t rounded = (size + 16) & ~std::size_t{15}, end = add_atomically(used_, rounded);
    return end <= sizeof space_ ? space_ + end - rounded : nullptr;
  }
  TENURE_DETAIL_INLINED bool owns(const void* block) const noexcept {
    return address_of(block) - address_of(+space_) < sizeof space_;
  }
  std::size_t room_after(const void* block) const noexcept {
    return address_of(space_ + sizeof space_) - address_of(block);
  }

 private:
  std::size_t used_;
  alignas(16) char space_[4096];
};
TENURE_DETAIL_PER_MODULE inline early_heap early_blocks{};

/// An allocation from the moment before the real call to its record.
class allocation {
 public:
  TENURE_DETAIL_INLINED allocation(thread_state& own, hooked_call& call, const origin& from) noexcept : inside_(own) {
    flags_ = runtime.is_own_caller(from.pc) || own.keep_depth > 0 ? block_bits::kept : 0;
    if (TENURE_DETAIL_UNLIKELY(runtime.loader_code.contains(from.pc)) && !sanitizer::is_present())
      own.store->note_loaders_allocation();
    if (TENURE_DETAIL_UNLIKELY(inside_.nested() || own.internal_depth != 0)) return;
    if (TENURE_DETAIL_UNLIKELY(own.store->wants_collection())) collect_stacks(own);
    cohort_ = own.group_id;
    stack_ = inside_.capture_briefly(label_of(inside_, call), from);
    if (TENURE_DETAIL_UNLIKELY(own.watcher != nullptr)) own.store->pin(stack_);
  }

  TENURE_DETAIL_INLINED bool refused(std::size_t size) const noexcept {
    if (TENURE_DETAIL_LIKELY(inside_.thread().watcher == nullptr) || !inside_.should_fail(block_type, size, stack_))
      return false;
    errno = ENOMEM;
    return true;
  }

  TENURE_DETAIL_INLINED void record(void* block, std::size_t size, block_family family, std::uint64_t flags = 0,
                                    std::size_t already_covered = 0) const noexcept {
    const std::uint64_t word = flags_ | flags | block_word(family, stack_, cohort_);
    if (TENURE_DETAIL_UNLIKELY(!inside_.state().heap.insert(address_of(block), size, word, already_covered))) {
      return inside_.state().note_gap(lost_blocks);
    }
    inside_.count(cohort_, block_tally, 1);
    if (TENURE_DETAIL_UNLIKELY(inside_.thread().watcher != nullptr)) {
      inside_.tell(&observer::acquired, {block_type, address_of(block), size, stack_, inside_.thread().epoch});
    }
  }

  template <class Allocate>
  TENURE_DETAIL_INLINED void* obtain(Allocate allocate) const {
    void* block = allocate();
    while (cohort_ != own_cohort && inside_.thread().avoids_stale && block != nullptr &&
           withholds(inside_.thread(), block))
      block = allocate();
    return block;
  }

  TENURE_DETAIL_INLINED const section& inside() const noexcept { return inside_; }
  stack_id stack() const noexcept { return stack_; }

 private:
  section inside_;
  std::uint64_t flags_;
  cohort_id cohort_ = own_cohort;
  stack_id stack_ = 0;
};

TENURE_DETAIL_INLINED std::size_t padded(std::size_t size) noexcept {
  return size > real_heap.least_size ? size : real_heap.least_size;
}

__attribute__((noinline)) inline void* allocate_block(hooked_call& call, const origin& from, std::size_t size,
                                                      block_family family) noexcept {
  thread_state* const own = heap_thread();
  if (TENURE_DETAIL_UNLIKELY(own == nullptr))
    return real_heap.malloc != nullptr ? real_heap.malloc(size) : early_blocks.allocate(size);
  const allocation event(*own, call, from);
  if (event.refused(size)) return nullptr;
  void* block = event.obtain([&] { return real_heap.malloc(padded(size)); });
  if (TENURE_DETAIL_UNLIKELY(block == nullptr)) return nullptr;
  clear_new_block(own->home->heap, block, size);
  event.record(block, size, family);
  return block;
}

/// For the rarer allocators. `real(size)` makes the call.
template <class Real>
void* allocate_with(hooked_call& call, const origin& from, std::size_t size, block_family family, bool clears,
                    Real real) {
  thread_state* const own = thread_for_rarer_blocks();
  if (own == nullptr) return real(size);
  const allocation event(*own, call, from);
  void* block = event.refused(size) ? nullptr : event.obtain([&] { return real(padded(size)); });
  if (block == nullptr) return nullptr;
  if (!clears) clear_new_block(own->home->heap, block, size);
  event.record(block, size, family);
  return block;
}

/// A block is being freed with live owners in it. Their records stay, with the pointers that they held.
__attribute__((noinline)) inline void orphan_owners(const section& inside, const heap_block& block) noexcept {
  constexpr std::size_t most_probes = 4096;
  registry& state = inside.state();
  if (inside.nested()) return;
  const address_range storage{block.address, block.address + block.size()};
  const auto orphan = [&](record& each) {
    const resource_form form = state.types[each.type].form;
    if (!is_wrapped(each.type) || !is_in_place(form) || each.has(record::orphaned) ||
        !storage.contains(each.value.address()))
      return false;
    const std::uintptr_t first = (each.value.address() + 7) & ~std::uintptr_t{7},
                         end = each.value.address() + each.bytes;
    const auto for_each_pointer = [&](auto visit) {
      for (std::uintptr_t at = first; at + 8 <= end && at + 8 <= storage.end; at += 8) {
        const std::uintptr_t word = stack_word(at);
        if (!storage.contains(word) && state.heap.containing(word)) visit(word);
      }
    };
    std::size_t count = 0;
    for_each_pointer([&](std::uintptr_t) { ++count; });
    each.set(record::orphaned);
    if (state.explainer != nullptr) state.explainer->sees_orphan(each.value.address(), each.stack);
    each.remains =
        count != 0 ? static_cast<owner_remains*>(state.memory.allocate(sizeof(owner_remains) + count * 8)) : nullptr;
    for_each_pointer([&](std::uintptr_t word) {
      if (each.remains != nullptr && each.remains->count < count)
        each.remains->words()[each.remains->count++].set(word);
    });
    return false;
  };
  const record_access access(inside);
  if (block.size() / 4 > most_probes) return state.records.for_each(orphan);
  for (std::uintptr_t at = storage.begin; at < storage.end; at += 4) {
    record_shard& shard = state.records.shard(at);
    const locked guard(shard.lock);
    // Newest first, so all that follow an orphan at this address are orphans already.
    shard.find(at,
               [&](record& each) { return each.value.get() == at && (each.has(record::orphaned) || orphan(each)); });
  }
}

/// Comes before the real call, after which another thread may be given the same address.
TENURE_DETAIL_INLINED void mark_freed(const heap_block& block) noexcept {
  store_release(*block.slot, block.word ^ block_bits::state);
}

TENURE_DETAIL_INLINED void count_freed(const section& inside, const heap_block& block, std::size_t size) noexcept {
  if (TENURE_DETAIL_UNLIKELY(inside.thread().watcher != nullptr) && block.cohort() != own_cohort) {
    registry& state = inside.state();
    inside.tell(&observer::released,
                {block_type, block.address, size, block.stack(state.stacks), state.cohorts[block.cohort()].epoch});
  }
  inside.count(block.cohort(), block_tally, -1);
}

/// For a check that finds it to have been freed past the hooks.
inline void drop_block(registry& state, const heap_block& block) noexcept {
  mark_freed(block);
  add_atomically(state.cohorts[block.cohort()].adjusted[block_tally], -1);
}

TENURE_DETAIL_INLINED void forget_block(const section& inside, const heap_block& block) noexcept {
  if (TENURE_DETAIL_UNLIKELY(block.has(block_bits::claim)) && block.claim() != block_claim::wrapped)
    orphan_owners(inside, block);
  mark_freed(block);
  count_freed(inside, block, block.size());
}

/// With `with`, it forwards `call` in place of free.
__attribute__((noinline)) inline void free_block(hooked_call& call, const origin& from, void* pointer,
                                                 block_family family, std::size_t size = any_size,
                                                 const any_arguments* with = nullptr) noexcept {
  if (pointer == nullptr || early_blocks.owns(pointer)) return;
  thread_state* const own = heap_thread();
  const auto release = [&] { with != nullptr ? static_cast<void>(forward(call, *with)) : real_heap.free(pointer); };
  if (TENURE_DETAIL_UNLIKELY(own == nullptr)) {
    if (real_heap.free != nullptr) release();
    return;
  }
  misuse_to_report mistake{*own};
  const section inside(*own);
  const heap_block block = inside.state().heap.find(address_of(pointer));
  if (TENURE_DETAIL_LIKELY(block)) {
    if (TENURE_DETAIL_UNLIKELY(block.family() != family || (size != any_size && size != block.size()))) {
      mistake.entry = check_pairing(inside, call, from, block, family, size);
    }
    forget_block(inside, block);
  } else if (refuses_bad_free(inside, call, from, address_of(pointer), mistake)) {
    return;  // The real allocator would abort, or corrupt its heap.
  }
  release();
}

/// With `with`, it forwards `call` in place of realloc.
inline void* resize_block(hooked_call& call, const origin& from, void* pointer, std::size_t size,
                          any_arguments* with = nullptr) noexcept {
  if (pointer == nullptr || early_blocks.owns(pointer)) {
    void* block = allocate_block(call, from, size, block_family::malloc);
    const std::size_t room = pointer != nullptr ? early_blocks.room_after(pointer) : 0;
    if (block != nullptr && room != 0) std::memcpy(block, pointer, size < room ? size : room);
    return block;
  }
  thread_state* const own = thread_for_rarer_blocks();
  if (own == nullptr) return real_heap.realloc(pointer, size);
  misuse_to_report mistake{*own};
  const allocation event(*own, call, from);
  const section& inside = event.inside();
  const heap_block old = inside.state().heap.find(address_of(pointer));
  if (!old && refuses_bad_free(inside, call, from, address_of(pointer), mistake)) return refuse(ENOMEM, nullptr);
  if (size != 0 && event.refused(size)) return nullptr;
  const std::size_t old_size = old ? old.size() : 0;
  const bool has_slack = !old || old.family() == block_family::malloc_with_slack;
  const std::size_t in_use = has_slack ? real_heap.usable_size(pointer) : old_size;
  if (old && !has_slack && old.family() != block_family::malloc)
    mistake.entry = check_pairing(inside, call, from, old, block_family::malloc, any_size);
  // Pages that glibc maps are zeroed, but it copies into them all that the old block had room for.
  const std::size_t old_room = size > small_block ? real_heap.usable_size(pointer) : 0;
  if (old) mark_freed(old);

  const std::size_t asked = size != 0 ? padded(size) : 0;
  if (with != nullptr) with->at[1] = static_cast<long>(asked);
  sanitizer::look_again();
  void* block = with != nullptr ? pointer_to(static_cast<std::uintptr_t>(forward(call, *with)))
                                : real_heap.realloc(pointer, asked);
  sanitizer::look_away();
  if (block == nullptr && size != 0) {
    if (old) store_release(*old.slot, old.word);
    return nullptr;
  }
  if (old) count_freed(inside, old, old_size);
  if (block == nullptr) return nullptr;
  if (sanitizer::checks_leaks() && runtime.loader_code.contains(from.pc)) sanitizer::ignore_object(block);
  const std::size_t dirty = size > small_block && old_room < size && has_own_pages(block) ? old_room : size;
  if (dirty > in_use) clear_block(inside.state().heap, block, dirty, in_use);
  const bool in_place = block == pointer;
  event.record(
      block, size, has_slack ? block_family::malloc_with_slack : block_family::malloc,
      old.word & (block_bits::kept | (in_place && old.claim() != block_claim::wrapped ? block_bits::claim : 0)),
      in_place ? (old_size < size ? old_size : size) : 0);
  return block;
}

TENURE_DETAIL_CLOSE
