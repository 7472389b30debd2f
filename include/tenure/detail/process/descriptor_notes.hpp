// Memory is full of small numbers, so finding a descriptor's there does not show that anything holds it. These notes
// say which variables were at hand, and unset, when it was opened. One of those that has its number later does hold it.
// A system object that is known by a number gets one too.
#pragma once

#include <tenure/detail/os/safe_read.hpp>
#include <tenure/detail/process/set_up_hooks.hpp>
#include <tenure/detail/symbols/origin.hpp>

TENURE_DETAIL_OPEN(detail)

/// It is aligned and readable, but a sanitizer may have poisoned it.
TENURE_DETAIL_INLINED int int_at(std::uintptr_t address) noexcept {
  return static_cast<int>(stack_word(address / 8 * 8) >> address % 8 * 8);
}

/// The start of an object, as `int`s.
struct watched_ints {
  static constexpr std::size_t most = 256;
  std::uintptr_t start;
  std::uint64_t unset[most / 64];

  bool was_unset(std::size_t index) const noexcept { return (unset[index / 64] >> index % 64 & 1) != 0; }
};

/// A global that had a descriptor's number already, from an earlier one. The call that opened that may fill it again.
struct stale_global {
  std::uintptr_t place, call;
};

struct descriptor_note {
  type_id type;
  int descriptor;
  unsigned count;
  set_up_run set_up;  // Its guard is 0 outside set-up.
  watched_ints objects[24];
  std::uintptr_t call;  // That opened it.
  stale_global stale[16];

  /// The call whose number `place` has.
  std::uintptr_t call_behind(std::uintptr_t place) const noexcept {
    for (const stale_global& each : stale) {
      if (each.place == place) return each.call;
    }
    return call;
  }

  bool is_stale(std::uintptr_t place) const noexcept { return call_behind(place) != call; }
};

/// Takes no lock, since open is legal in a signal handler. Two threads that collide can only spoil a note.
class descriptor_notes {
 public:
  /// False if it took none. A note costs several system calls, so a stack gets no more once it has shown that it closes
  /// what it opens.
  static bool take(const section& inside, type_id type, int descriptor, stack_id stack, const origin& from,
                   const int* given) noexcept {
    thread_state& own = inside.thread();
    if (inside.nested() || own.internal_depth != 0 || map_once(all) == nullptr || !all->use(stack, 1)) return false;
    descriptor_note& note = all->slot(type, descriptor);
    note.type = type;
    note.descriptor = descriptor;
    find_stale_globals(*own.home, stack, note);
    note.call = first_caller(*own.home, stack).pc;
    note.count = 0;
    note.set_up = running_set_up(own);
    if (given != nullptr) note.objects[note.count++] = {address_of(given), {1}};
    // An `int` that is 0 both before and after says nothing.
    if (note.set_up.guard == 0 && descriptor != 0 && has_room(own.stack, room_to_walk))
      watch_callers_objects(own, from, note);
    return true;
  }

  static void count_close(stack_id stack) noexcept { all->use(stack, most_uses / 2); }

  /// Null if it has none.
  static const descriptor_note* find(type_id type, int descriptor) noexcept {
    const descriptor_note* note = all != nullptr ? &all->slot(type, descriptor) : nullptr;
    return note != nullptr && note->type == type && note->descriptor == descriptor ? note : nullptr;
  }
  static const descriptor_note* find(int descriptor, raw_entry entry) noexcept {
    return entry.has(raw_entry::noted) ? find(descriptor_type, descriptor) : nullptr;
  }

 private:
  static constexpr unsigned capacity = 1024, most_uses = 255, line = 64;

  descriptor_note& slot(type_id type, int number) noexcept {
    const auto index = static_cast<unsigned>(number);
    return notes_[type == descriptor_type ? index % capacity : capacity + (index + type * 64U) % capacity];
  }

  bool use(stack_id stack, unsigned cost) noexcept {
    std::uint32_t& slot = uses_[stack % std::size(uses_)];
    const std::uint32_t seen = load_relaxed(slot), before = seen >> 8 == stack ? seen & 0xff : 0;
    store_relaxed(slot, stack << 8 | (before + cost < most_uses ? before + cost : most_uses));
    return before < most_uses;
  }

  TENURE_DETAIL_INLINED static bool line_has(std::uintptr_t start, int number) noexcept {
    using words = std::uint64_t __attribute__((vector_size(16)));
    using ints = int __attribute__((vector_size(16)));
    ints matches{};
#pragma GCC unroll 4
    for (std::uintptr_t at = start; at < start + line; at += sizeof matches)
      matches |= reinterpret_cast<ints>(words{stack_word(at), stack_word(at + 8)}) == number;
    return (reinterpret_cast<words>(matches)[0] | reinterpret_cast<words>(matches)[1]) != 0;
  }

  /// In the modules on `stack`, which cannot be unloaded meanwhile. `note` still describes the earlier descriptor.
  TENURE_DETAIL_OPTIMISED static void find_stale_globals(registry& state, stack_id stack,
                                                         descriptor_note& note) noexcept {
    constexpr std::uintptr_t most_bytes = 1 << 20;
    const errno_keeper keep_errno;
    const stack_view calls = state.stacks[stack];
    std::size_t count = 0;
    decltype(note.stale) found{};
    std::uint64_t done = 0;
    for (std::size_t i = calls.size(); i-- != 0;) {
      const known_module& module = calls.module(i);
      const std::uint64_t bit = std::uint64_t{1} << calls[i].module % 64;
      if ((std::exchange(done, done | bit) & bit) != 0 || module.path == nullptr || is_runtime_module(module.path) ||
          !is_readable(module.loaded.range.begin))
        continue;
      const address_range variables = initialised_variables(module.loaded);
      const std::uintptr_t first = variables.begin / line * line;
      for (std::uintptr_t start = first; start < variables.end && start - first < most_bytes; start += line) {
        if ((start == first || start % smallest_page == 0) && !is_readable(start)) break;
        if (!line_has(start, note.descriptor)) continue;
        for (std::uintptr_t at = start; at < start + line; at += sizeof(int)) {
          if (int_at(at) == note.descriptor && variables.contains(at))
            found[count++ % std::size(found)] = {at, note.call_behind(at)};
        }
      }
    }
    std::memcpy(note.stale, found, sizeof found);
  }

  /// Those that the caller's registers and the nearest frames point at, such as `this`.
  __attribute__((noinline)) static void watch_callers_objects(thread_state& own, const origin& from,
                                                              descriptor_note& note) noexcept {
    constexpr std::uintptr_t near = 768;
    const errno_keeper keep_errno;
    live_frame caller{};
    if (!find_live_frame(from.pc, caller) || !own.stack.contains(caller.sp)) return;
    const memory_reader reader;
    for (const std::uintptr_t word : caller.registers) watch(own, reader, word, note);
    for (std::uintptr_t at = caller.sp; at < caller.sp + near && at + 8 <= own.stack.end; at += 8)
      watch(own, reader, stack_word(at), note);
    wipe_dead_stack();
  }

  __attribute__((noinline)) static void watch(thread_state& own, const memory_reader& reader, std::uintptr_t word,
                                              descriptor_note& note) noexcept {
    if (word < 65536 || word % sizeof(int) != 0 || own.stack.contains(word)) return;
    for (unsigned i = 0; i < note.count; ++i) {
      if (note.objects[i].start == word) return;
    }
    const heap_block block = own.home->heap.containing(word);
    loaded_module module;
    // Code comes before the unwind tables, and variables after them.
    if (!block && (!find_module(word, module) || word < module.unwind_index || is_runtime_module(module.name))) return;
    if (note.count >= std::size(note.objects)) return;
    int values[watched_ints::most];
    const std::size_t wanted = block ? std::min(sizeof values, block.address + block.size() - word) : sizeof values;
    const std::size_t count = reader.copy(values, word, wanted) / sizeof(int);
    // An object that has only just been allocated may have anything. In an older one, 0 is too often a count, except at
    // its start, where an empty std::optional or a flag and a number have it.
    const bool is_new = block && block.cohort() == own.group_id;
    watched_ints object{word, {}};
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_unset =
          values[i] == -1 || (values[i] == 0 && i < 4) || (is_new && static_cast<unsigned>(values[i]) - 1 >= 65535);
      any |= object.unset[i / 64] |= std::uint64_t{is_unset} << i % 64;
    }
    if (any != 0) note.objects[note.count++ % std::size(note.objects)] = object;
  }

  TENURE_DETAIL_PER_MODULE static inline descriptor_notes* all = nullptr;

  std::uint32_t uses_[4096];  // A stack, and in the low byte what its notes have cost.
  descriptor_note notes_[2 * capacity];
};

TENURE_DETAIL_CLOSE
