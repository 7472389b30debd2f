// Adds, changes and removes the records of streams, threads and keys, of which there is one for each value.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

/// Calls `change(record)` if there is one, and removes the record if that returns true.
template <class Change>
void change_raw_record(const section& inside, type_id type, std::uint64_t value, Change change) noexcept {
  if (inside.nested() && inside.thread().holds_locks) return;
  const record_access access(inside);
  record_shard& shard = inside.state().records.shard(value);
  const locked guard(shard.lock);
  record** link = shard.find(value, [&](const record& each) { return each.type == type && each.value.get() == value; });
  if (link == nullptr || !change(**link)) return;
  access.uncount(**link);
  shard.discard(shard.unlink(link));
}

inline void remove_raw_record(const section& inside, type_id type, std::uint64_t value) noexcept {
  change_raw_record(inside, type, value, [](const record&) { return true; });
}

/// `fill(record)` sets the fields of its type. An earlier record of the value must be of something that is gone.
template <class Fill>
void add_raw_record(const section& inside, type_id type, std::uint64_t value, stack_id stack, Fill fill) noexcept {
  if (inside.nested() && inside.thread().holds_locks) return;
  remove_raw_record(inside, type, value);
  record_access access(inside);
  record_shard& shard = inside.state().records.shard(value);
  const locked guard(shard.lock);
  if (record* fresh = access.make(shard, type, value, stack, inside.cohort())) {
    fill(*fresh);
    access.file(shard, *fresh);
  }
}

TENURE_DETAIL_CLOSE
