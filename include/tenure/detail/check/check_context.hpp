// What a check saw at one instant. Plain data: it is filled while other threads are stopped, perhaps by a module that
// was built with another standard library.
#pragma once

#include <tenure/detail/os/safe_read.hpp>
#include <tenure/detail/registry/wrapped.hpp>
#include <tenure/detail/report/value.hpp>

TENURE_DETAIL_OPEN(detail)

/// Why something live does not fail.
enum class excuse : std::uint8_t {
  none,
  kept,  // On purpose, outside the scope, or reported before. Not even listed.
  on_live_stack,
  in_static_storage,
  mixed_modes,
  stale_records,
  third_party,
  set_up,
  held_by_global,
  held_by_library,
  running_at_exit,
  key,
  object_at_exit,
  unconfirmed,
};

struct snapshot_item {
  std::uintptr_t address;
  std::uint64_t bytes;
  const char* name;
  stack_id stack;
  std::uint32_t stack_order;
  std::uint32_t detail;  // Where its text starts in the snapshot's, or 0.
  type_id type;
  resource_class resource;
  leak_state state;  // Never indirectly_lost: folding decides that.
  excuse why;
  bool is_second = false;   // The call that made it made another.
  bool is_running = false;  // A thread, which is not lost even if it fails.
  bool is_again = false;    // It would be set-up, had there not been another like it.

  bool fails() const noexcept { return state == leak_state::lost && why == excuse::none; }
};

/// One failing item holds another.
struct snapshot_edge {
  std::uint32_t from, to;
};

struct snapshot {
  page_vector<snapshot_item> items;
  page_vector<snapshot_edge> edges;
  page_vector<char> text;
  amount reachable;
  unsigned unstopped_threads = 0;
  bool pause_failed = false, out_of_memory = false;

  std::uint32_t add_text(const char* part) noexcept {
    const std::size_t start = text.empty() ? 1 : text.size(), size = std::strlen(part) + 1;
    if (size == 1 || !text.resize(start + size)) return 0;
    std::memcpy(text.begin() + start, part, size);
    return static_cast<std::uint32_t>(start);
  }
};

/// A wrapped resource, and whether it fails.
struct judged_record {
  record* entry;
  excuse why;
  std::uint32_t item;  // In the snapshot, if it fails.
};

class pointer_trace;

/// What a check is about, and what it has gathered before it pauses the registry.
struct check_context {
  explicit check_context(thread_state& own) noexcept : thread(own), state(*own.home) {}

  thread_state& thread;
  registry& state;
  check_scope scope{};
  bool at_exit = false;
  bool memory_only = false;     // The program goes on, so its descriptors, threads and static wrappers are in use.
  bool is_interrupted = false;  // A signal has asked for the check.
  bool libraries_live = false;  // Their destructors have yet to run.
  bool settles = false;         // Marks what fails as reported.
  bool mixed_modes = false;
  bool has_caller = false;
  bool lacks_threads = false;      // For want of memory.
  pointer_trace* trace = nullptr;  // If not null, the scan notes here how it has come to each block.
  live_frame caller{};
  survivors left{};
  page_vector<static_area> areas;
  page_vector<address_range> first_use_statics;
  page_vector<judged_record> wrapped;
  memory_reader reader;

  TENURE_DETAIL_INLINED bool covers(cohort_id id) const noexcept { return scope.covers(state.cohorts[id]); }

  /// Null unless `address` is among a module's variables.
  const static_area* area_at(std::uintptr_t address) const noexcept {
    for (const static_area& area : areas) {
      if (area.range.contains(address)) return &area;
    }
    return nullptr;
  }

  bool marks_reported(const snapshot_item& item) const noexcept {
    return settles && (item.fails() || state.options.strict);
  }

  snapshot_item item_for(type_id type, std::uintptr_t address, std::uint64_t bytes, stack_id stack,
                         excuse why = excuse::none) const noexcept {
    const bool in_use = why != excuse::none && why != excuse::mixed_modes && why != excuse::stale_records;
    const leak_state fate = why == excuse::unconfirmed ? leak_state::possibly_lost
                            : in_use                   ? leak_state::reachable
                                                       : leak_state::lost;
    const known_type& kind = state.types[type];
    return {address, bytes, kind.name, stack, state.stacks.order(stack), 0, type, kind.resource, fate, why};
  }
};

/// One step of the answer to "why is this alive".
struct chain_step {
  enum class place : std::uint8_t { global, stack, thread_storage, marked, block, mapping };
  std::size_t target;  // Steps come by target, root last.
  place where;
  const char* module;    // For a global.
  std::uint64_t number;  // A global's offset, a thread's id, or a size.
  stack_id stack;
  std::uintptr_t source = 0;  // Where the pointer is.
};

/// The part of a check that only <tenure/process.hpp> compiles.
struct process_checks {
  /// Makes the registry agree with the kernel about which descriptors are open.
  void (*refresh)(thread_state& own);
  /// Comes before the epoch of a leak check begins.
  void (*prepare)(thread_state& own);
  /// Refreshes, and gives other threads a moment to finish what they are in the middle of.
  void (*settle_down)(check_context& context);
  /// Adds the raw resources, and what holds what. The registry is paused.
  void (*inspect)(check_context& context, snapshot& taken);
  /// The registry is paused, unless the context has the sorted trace of an earlier scan.
  void (*explain)(check_context& context, const page_vector<std::uintptr_t>& targets, page_vector<chain_step>& steps);
  /// Says, for each library whose own allocator hides leaks, what to do. The list ends in a null.
  const char* const* (*pools)(const registry& state);
};

TENURE_DETAIL_CLOSE
