// Wrapped resources, and the raw ones that have a handle of their own: streams, threads, keys and system objects.
#pragma once

#include <tenure/detail/registry/cohort_table.hpp>
#include <tenure/detail/registry/type_table.hpp>
#include <tenure/detail/stack/stack_store.hpp>

TENURE_DETAIL_OPEN(detail)

/// A value stored inverted, so that neither tenure's scan nor another checker's takes it for a pointer.
class disguised {
 public:
  TENURE_DETAIL_INLINED void set(std::uint64_t value) noexcept { bits_ = ~value; }
  TENURE_DETAIL_INLINED std::uint64_t get() const noexcept { return ~bits_; }
  TENURE_DETAIL_INLINED std::uintptr_t address() const noexcept { return static_cast<std::uintptr_t>(get()); }

 private:
  std::uint64_t bits_;
};

/// The pointers that an owner held when its storage was freed under it.
struct owner_remains {
  std::size_t count;
  disguised* words() noexcept { return reinterpret_cast<disguised*>(this + 1); }
};

struct record {
  enum flag : std::uint16_t {
    kept = 1,
    reported = 2,
    has_parent = 4,
    orphaned = 8,  // Its storage was freed.
    // The rest are for threads, and the last two for system objects too.
    detached = 16,
    started = 32,
    ended = 64,
    in_set_up = 128,  // A static's initialiser or a call_once started it.
    lasting = 256,    // A check has found that it serves the whole process.
  };

  record* next;
  disguised value;
  disguised holder;  // For a thread, its argument. For a system object, its value as the program has it.
  disguised parent;  // For a thread, a serial number. For a system object with `in_set_up`, the guard.
  std::uint64_t bytes;
  union {
    const char* file;        // Guards. For a system object, its detail.
    owner_remains* remains;  // Orphaned owners.
    std::uintptr_t routine;  // Threads. With `in_set_up`, the guard.
  };
  stack_id stack;
  std::uint32_t cohort : 20;
  std::uint32_t flags : 12;
  type_id type;  // 0 for the entries below.
  type_id parent_type;
  std::uint32_t number;  // A guard's line, or a stream's descriptor. For a thread, see creates_thread.

  TENURE_DETAIL_INLINED bool has(unsigned any) const noexcept { return (flags & any) != 0; }
  void set(unsigned more) noexcept { flags = (flags | more) & 0xfffU; }
};

// An entry of type 0 is no resource. With `has_parent`, `bytes` counts the live children of `value`. With `kept`, it is
// a range that is kept on purpose; with neither, a range that the scan takes as a root.

/// A part of the table with its own lock. Records are filed by value, or by holder if their type repeats.
class alignas(64) record_shard {
 public:
  spin_lock lock;

  /// Whether records were dropped, so that a missing one proves nothing.
  bool lossy() const noexcept { return lossy_; }

  /// The link to the newest record filed under `key` that `matches`, or null.
  template <class Matches>
  TENURE_DETAIL_INLINED record** find(std::uint64_t key, Matches&& matches) noexcept {
    record** link = &bucket(key);
    while (*link != nullptr && !matches(**link)) link = &(*link)->next;
    return *link != nullptr ? link : nullptr;
  }

  /// Null if there is no memory.
  TENURE_DETAIL_INLINED record* make(arena& memory) noexcept {
    record* fresh = unused_;
    if (fresh == nullptr) return memory.make<record>();
    unused_ = fresh->next;
    return fresh;
  }

  TENURE_DETAIL_INLINED void discard(record& unlinked) noexcept {
    unlinked.next = unused_;
    unused_ = &unlinked;
  }

  /// `key_of(record)` gives the key of any record.
  template <class Key>
  TENURE_DETAIL_INLINED void link(record& fresh, std::uint64_t key, arena& memory, Key&& key_of) noexcept {
    if (TENURE_DETAIL_UNLIKELY(++count_ > bucket_count() * 2)) grow(memory, key_of);
    record*& head = bucket(key);
    fresh.next = head;
    head = &fresh;
  }

  TENURE_DETAIL_INLINED record& unlink(record** link) noexcept {
    record& found = **link;
    *link = found.next;
    --count_;
    return found;
  }

  /// `visit(record)` returns true to remove it.
  template <class Visit>
  void for_each(Visit&& visit) {
    for (std::size_t index = 0; count_ != 0 && index < bucket_count(); ++index) {
      for (record** link = &buckets()[index]; *link != nullptr;) {
        if (visit(**link)) {
          discard(unlink(link));
        } else {
          link = &(*link)->next;
        }
      }
    }
  }

  /// A shard that was being changed at the fork cannot be trusted, and the child reports nothing in it anyway.
  void restart_in_child() noexcept {
    if (!lock.break_open()) return;
    *this = {};
    lossy_ = true;
  }

 private:
  TENURE_DETAIL_INLINED std::size_t bucket_count() const noexcept { return std::size_t{4} << doublings_; }
  TENURE_DETAIL_INLINED record** buckets() noexcept { return doublings_ != 0 ? grown_ : first_; }
  TENURE_DETAIL_INLINED record*& bucket(std::uint64_t key) noexcept {
    return buckets()[spread(key) >> (62 - doublings_)];
  }

  template <class Key>
  __attribute__((noinline)) void grow(arena& memory, Key& key_of) noexcept {
    auto** larger = static_cast<record**>(memory.allocate(bucket_count() * 2 * sizeof(void*)));
    if (larger == nullptr) return;
    record** const old = buckets();
    const std::size_t old_count = bucket_count();
    grown_ = larger;
    ++doublings_;
    for (std::size_t index = 0; index < old_count; ++index) {
      record** tails[] = {&larger[2 * index], &larger[2 * index + 1]};  // Each chain splits in two and keeps its order.
      for (record* each = old[index]; each != nullptr; each = each->next) {
        record**& tail = tails[&bucket(key_of(*each)) != &larger[2 * index] ? 1 : 0];
        *tail = each;
        tail = &each->next;
      }
      *tails[0] = *tails[1] = nullptr;
    }
  }

  bool lossy_;
  std::uint8_t doublings_;
  std::uint32_t count_;
  record *unused_, **grown_, *first_[4];
};

class record_table {
 public:
  /// Nearby addresses share a shard, since they mostly share a thread. Small numbers do not.
  TENURE_DETAIL_INLINED record_shard& shard(std::uint64_t key) noexcept {
    const auto index = static_cast<std::size_t>(spread(key >> 16 != 0 ? key >> 16 : key) >> (64 - shard_bits));
    if (TENURE_DETAIL_UNLIKELY(!load_relaxed(used_[index]))) store_release(used_[index], true);
    return shards_[index];
  }

  template <class Visit>
  void for_each_shard(Visit&& visit) {
    for (std::size_t index = 0; index < shard_count; ++index) {
      if (load_acquire(used_[index])) visit(shards_[index]);
    }
  }

  /// `visit(record)` runs under its shard's lock, and returns true to remove the record.
  template <class Visit>
  void for_each(Visit&& visit) {
    for_each_shard([&](record_shard& part) {
      const locked guard(part.lock);
      part.for_each(visit);
    });
  }

  /// Calls `visit(record)` and takes no lock, so the registry must be paused.
  template <class Visit>
  void for_each_paused(Visit&& visit) {
    for_each_shard([&](record_shard& part) {
      part.for_each([&](const record& each) {
        visit(each);
        return false;
      });
    });
  }

 private:
  static constexpr unsigned shard_bits = 10, shard_count = 1U << shard_bits;
  bool used_[shard_count];
  record_shard shards_[shard_count];
};

TENURE_DETAIL_CLOSE
