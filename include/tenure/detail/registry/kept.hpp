// Marks things as kept on purpose, and ranges as roots.
#pragma once

#include <tenure/detail/registry/wrapped.hpp>

TENURE_DETAIL_OPEN(detail)

/// Marks the block or mapping that `address` points into. False if there is none.
inline bool keep_raw_memory(const section& inside, std::uintptr_t address) noexcept {
  registry& state = inside.state();
  if (const heap_block block = state.heap.containing(address)) {
    block.change(block_bits::kept, block_bits::kept);
    return true;
  }
  if (inside.nested()) return false;
  const locked guard(state.mappings.lock);
  mapping* found = state.mappings.containing(address);
  if (found != nullptr) found->entry.word |= raw_entry::kept;
  return found != nullptr;
}

/// `flags` is record::kept, or 0 for a root. False if it was asked to remove a range that is not there.
inline bool set_range(record_access& access, registry& state, address_range range, unsigned flags,
                      bool present) noexcept {
  record_shard& shard = state.records.shard(range.begin);
  const locked guard(shard.lock);
  record** link = shard.find(range.begin, [&](const record& each) {
    return each.type == 0 && each.flags == flags && each.value.get() == range.begin &&
           each.bytes == range.end - range.begin;
  });
  if (!present) {
    if (link != nullptr) shard.discard(shard.unlink(link));
    return link != nullptr;
  }
  record* fresh = link == nullptr || flags == 0 ? access.make(shard, 0, range.begin, 0, own_cohort) : nullptr;
  if (fresh != nullptr) {
    fresh->flags = flags & 0xff;
    fresh->bytes = range.end - range.begin;
    access.file(shard, *fresh);
  }
  return true;
}

/// A mark on a record or a block ends with it. Only where there is neither is the range itself remembered, which lasts.
inline void keep_in_registry(const section& inside, address_range range) noexcept {
  registry& state = inside.state();
  if (inside.nested() && load_relaxed(inside.thread().holds_locks)) return;
  const heap_block block = state.heap.containing(range.begin);
  const bool whole_block = block && block.address == range.begin;
  bool exact = false;
  {
    record_access access(inside);
    state.records.for_each([&](record& each) {
      if (each.type == 0 || each.has(record::orphaned)) return false;
      const resource_form form = state.types[each.type].form;
      const bool is_value = state.value_of(each) == range.begin && !is_number(form) && each.type != key_type;
      const bool is_holder =
          is_wrapped(each.type) && form != resource_form::memory && range.contains(each.holder.address());
      if (is_value || is_holder) each.set(record::kept);
      const std::size_t size = range.end - range.begin;
      exact = exact || (is_value && (each.bytes >= size || form == resource_form::pointer)) ||
              (is_holder && each.holder.get() == range.begin && size <= sizeof(void*));
      return false;
    });
    if (!exact && !block && range.end != range.begin) set_range(access, state, range, record::kept, true);
  }
  if (whole_block || !exact || !block) keep_raw_memory(inside, range.begin);
}

TENURE_DETAIL_CLOSE
