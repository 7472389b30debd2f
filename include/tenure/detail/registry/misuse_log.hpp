// Calls that broke a rule, until a check reports them.
#pragma once

#include <tenure/detail/registry/type_table.hpp>
#include <tenure/detail/stack/stack_store.hpp>

TENURE_DETAIL_OPEN(detail)

struct misuse {
  const char* what;  // Interned, as are `other_role` and `advice`.
  const char *other_role, *advice;
  std::uint64_t epoch;
  std::uint32_t thread;
  stack_id stack, other_stack;
  type_id type;
  std::uint64_t bytes;
  bool is_excused;  // Only listed, for the reason in `advice`.
};

/// Takes no lock. Repeats of one mistake in one epoch share an entry.
class misuse_log {
 public:
  struct entry {
    misuse event;
    std::uint64_t count;  // 0 if it was no mistake after all.
    bool ready, reported, printed;

    bool is_open() const noexcept { return !load_relaxed(reported) && load_relaxed(count) != 0; }
    bool is_like(const misuse& other) const noexcept {
      return event.what == other.what && event.stack == other.stack && event.other_stack == other.other_stack;
    }
  };

  /// Null when there is no room.
  entry* add(const misuse& event) noexcept {
    entry* known = nullptr;
    for_each([&](entry& each) {
      if (each.is_like(event) && each.event.epoch == event.epoch && each.event.thread == event.thread) known = &each;
    });
    if (known != nullptr) {
      add_atomically(known->count, 1);
      return known;
    }
    const std::uint64_t index = add_atomically(count_, 1) - 1;
    if (index >= capacity) return nullptr;
    entries_[index].event = event;
    entries_[index].count = 1;
    store_release(entries_[index].ready, true);
    return &entries_[index];
  }

  bool overflowed() const noexcept { return load_relaxed(count_) > capacity; }

  template <class Visit>
  void for_each(Visit&& visit) {
    for (std::uint64_t index = 0; index < load_relaxed(count_) && index < capacity; ++index) {
      if (load_acquire(entries_[index].ready)) visit(entries_[index]);
    }
  }

 private:
  static constexpr std::uint64_t capacity = 16384;
  std::uint64_t count_;
  entry entries_[capacity];
};

TENURE_DETAIL_CLOSE
