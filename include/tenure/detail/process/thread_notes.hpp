// glibc gives a joined thread's id to the next thread, and malloc gives a freed block's address to the next block.
// These notes, taken as a thread is made, tell what holds it from what was left over.
#pragma once

#include <tenure/detail/process/marker.hpp>

TENURE_DETAIL_OPEN(detail)

struct thread_note {
  static constexpr std::size_t most_members = 32;
  std::uintptr_t id;
  std::uintptr_t handle;              // Where pthread_create stored the id.
  std::uintptr_t earlier_handles[4];  // Where it stored the same id for earlier threads.
  bool is_on_stack;                   // The handle.
  stack_id members[most_members];     // For each word of its argument, the stack of the block that it pointed at.

  /// Whether its id at `place` is a way to reach it. Nothing needs to keep a copy of a detached thread's id.
  bool is_handle(std::uintptr_t place, bool detached) const noexcept {
    for (const std::uintptr_t each : earlier_handles) detached = detached || each == place;
    return place == handle || !detached;
  }
};

/// Takes no lock. Two threads that collide can only spoil a note.
class thread_notes {
 public:
  /// Call this before the thread may run.
  static void take(const thread_state& own, const pthread_t* handle, std::uintptr_t argument) noexcept {
    if (map_once(all) == nullptr) return;
    thread_note& note = all->slot(*handle);
    if (note.id != *handle) note = {};
    if (note.handle != address_of(handle) && !note.is_on_stack) {
      std::memmove(note.earlier_handles + 1, note.earlier_handles, sizeof note.earlier_handles - sizeof note.handle);
      note.earlier_handles[0] = note.handle;
    }
    note.id = *handle;
    note.handle = address_of(handle);
    note.is_on_stack = own.stack.contains(note.handle);
    const heap_block block = own.home->heap.containing(argument);
    const std::size_t words = block && is_plain(block.address, block.size()) ? block.size() / 8 : 0;
    for (std::size_t i = 0; i < thread_note::most_members; ++i)
      note.members[i] = i < words ? own.home->heap.containing(stack_word(block.address + i * 8)).stack(*own.store) : 0;
  }

  /// Null if it has none.
  static const thread_note* find(std::uintptr_t id) noexcept {
    return all != nullptr && all->slot(id).id == id ? &all->slot(id) : nullptr;
  }

 private:
  thread_note& slot(std::uintptr_t id) noexcept { return notes_[spread(id) >> 54]; }

  TENURE_DETAIL_PER_MODULE static inline thread_notes* all = nullptr;

  thread_note notes_[1024];
};

TENURE_DETAIL_CLOSE
