// Adds, changes and removes the records of streams, threads, keys and system objects.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

/// Calls `change(record)` for the newest `most` that there are, and removes each for which that returns true.
template <class Change>
void change_raw_record(const section& inside, type_id type, std::uint64_t value, Change change,
                       std::size_t most = 1) noexcept {
  if (inside.nested() && inside.thread().holds_locks) return;
  const record_access access(inside);
  record_shard& shard = inside.state().records.shard(value);
  const locked guard(shard.lock);
  const auto matches = [&](const record& each) { return each.type == type && each.value.get() == value; };
  for (record** link = shard.find(value, matches); link != nullptr && *link != nullptr && most != 0;) {
    most -= matches(**link) ? 1U : 0U;
    if (!matches(**link) || !change(**link)) {
      link = &(*link)->next;
      continue;
    }
    access.uncount(**link);
    shard.discard(shard.unlink(link));
  }
}

inline void remove_raw_record(const section& inside, type_id type, std::uint64_t value) noexcept {
  change_raw_record(inside, type, value, [](const record&) { return true; });
}

/// `fill(record)` sets the fields of its type. Unless the value `repeats`, an earlier record of it must be of something
/// that is gone.
template <class Fill>
void add_raw_record(const section& inside, type_id type, std::uint64_t value, stack_id stack, Fill fill,
                    bool repeats = false) noexcept {
  if (inside.nested() && inside.thread().holds_locks) return;
  if (!repeats) remove_raw_record(inside, type, value);
  record_access access(inside);
  record_shard& shard = inside.state().records.shard(value);
  const locked guard(shard.lock);
  if (record* fresh = access.make(shard, type, value, stack, inside.cohort())) {
    fill(*fresh);
    access.file(shard, *fresh);
  }
}

TENURE_DETAIL_CLOSE
