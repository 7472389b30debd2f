// The one registry of a process. It lives in zeroed pages of its own, is never destroyed, and holds no pointer into a
// module that can be unloaded.
#pragma once

#include <tenure/detail/os/registry_slot.hpp>
#include <tenure/detail/registry/heap_table.hpp>
#include <tenure/detail/registry/misuse_log.hpp>
#include <tenure/detail/registry/raw_tables.hpp>
#include <tenure/detail/registry/record_table.hpp>
#include <tenure/detail/registry/thread_state.hpp>
#include <tenure/detail/settings/parse.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE
enum class verdict : std::uint8_t;
TENURE_DETAIL_END_NAMESPACE

TENURE_DETAIL_OPEN(detail)

struct process_checks;
struct registry;

/// How a program is followed into the child that takes its place. See process/succession.hpp.
struct succession_calls {
  void (*ends)(registry& state, int status);
  void (*execs)(registry& state);
  /// Takes the parent's place if that is due. False if this process is not the program, or not yet.
  bool (*is_program)(registry& state);
};

/// Ways in which the registry has stopped being the whole truth.
enum registry_gap : unsigned {
  lost_records = 1,  // A resource could not be recorded.
  lost_blocks = 2,   // A block or mapping could not be, so what it points at may only seem lost.
  lost_ages = 4,
  lost_release = 8,  // A record may be stale.
};

struct registry {
  static constexpr std::uint64_t paused = std::uint64_t{1} << 63;

  /// The epoch, plus `paused` while a check holds threads back. It has a page to itself, which is zero in a forked
  /// child. So one comparison tells a thread that none of the three has changed.
  std::uint64_t* clock;
  std::uint64_t spare_clock;
  std::uint64_t first_epoch;  // A child's own records start here.
  int process;
  unsigned stage;
  std::uint32_t pauses;  // How many have ended.
  unsigned gaps;
  bool forked;
  bool has_children;  // Some resource has had a parent.
  int only_process;   // Under `tenure run`, the one process to check; else 0.

  // Whole-process tracking sets these.
  bool intercepting, preloaded;
  const char* stood_down;   // Why it is off, though it was asked for.
  const char* unseen_call;  // A function whose calls reach no hook.
  bool has_unseen_blocks;   // It is one of the allocator's, so any block may only seem lost.
  address_range hook_code;
  void (*after_fork)(registry& state);
  void* spare_stack;  // For that.
  /// Forgets the system objects that are gone. Null until there has been one. Call it outside any section.
  void (*review_objects)(thread_state& own);
  const process_checks* whole_process;
  const char* (*default_suppressions)();
  int (*turned_off)();
  /// Tells a waiting `tenure run` the last verdict of this process, before its JSON is written. True if the command
  /// answers for it, so that the process keeps its own status. It may be called from a signal handler.
  bool (*tell_run)(registry& state, verdict last);
  void (*tell_run_of_failure)();  // At once, since the process may be killed.
  void (*finish_stop)();  // Set once a signal has asked the process to stop. In that process it does not return.
  const succession_calls* succession;
  std::uint64_t epoch_of_heir;  // Not 0 once a child has taken this process's place, with the descriptors before that.
  void (*may_succeed)();        // For a recorder. Is called in a child that may come to take its parent's place.
  const char* json_of_run;      // Null, except in a later program of a run, whose files need its id in their names.
  bool has_signal_reporter;
  witness* explainer;  // Null, except under --explain.

  alignas(64) std::uint64_t epoch;
  spin_lock threads_lock;  // Guards `threads`, and is held throughout a pause. Taken before any other lock.
  thread_state* threads;
  thread_state* threads_by_key[256];
  std::uint32_t thread_count, sweep_threads_at;
  int open_checks, modules;
  bool has_permanent_module, exit_check_armed, exit_check_done;
  bool checks_itself;  // The program has made a check of its own, as a test suite does.
  unsigned failures_delivered;
  int process_in_final_check, process_in_exec;
  type_id refused;  // What the system has last had no more of.
  std::uintptr_t failure_handler;
  std::uint8_t scan_number;

  arena memory;
  settings options;
  old_root root;
  mapping_table mappings;
  descriptor_table descriptors;
  cohort_table cohorts;
  record_table records;
  heap_table heap;
  stack_store stacks;
  site_id wrapper_label;
  type_table types;
  misuse_log misuses;

  bool leaves_out_this_process() const noexcept {
    const int only = load_relaxed(only_process);
    return only != 0 && only != process_id();
  }
  /// As the program has it.
  std::uintptr_t value_of(const record& each) noexcept {
    return (types[each.type].object != nullptr ? each.holder : each.value).address();
  }
  void note_gap(registry_gap gap) noexcept { __atomic_fetch_or(&gaps, gap, __ATOMIC_RELAXED); }
  bool has_gap(unsigned gap) const noexcept { return (load_relaxed(gaps) & gap) != 0; }
  const char* intern(const char* text) noexcept { return stacks.intern(text, std::strlen(text)); }
};

/// Allocates nothing, since it may run inside the first malloc.
inline void start_registry(registry& state, const page_vector<address_range>& permanent) noexcept {
  state.clock = static_cast<std::uint64_t*>(map_pages(sizeof *state.clock));
  if (state.clock != nullptr) {
    wipe_on_fork(state.clock, sizeof *state.clock);
  } else {
    state.clock = &state.spare_clock;
  }
  *state.clock = state.epoch = state.first_epoch = 1;
  state.process = process_id();
  load_settings(*new (&state.options) settings);
  if (sanitizer::is_present() && !sanitizer::checks_addresses()) state.heap.allow_close_blocks();
  state.cohorts.start();
  state.stacks.start(state.options.stack_memory);
  state.stacks.modules().set_permanent(permanent);
  state.wrapper_label = state.stacks.label("");
  state.types.start([&](const char* name) { return state.intern(name); });
}

TENURE_DETAIL_PER_MODULE inline registry* started_registry = nullptr;

TENURE_DETAIL_PER_MODULE __attribute__((noinline)) inline registry* find_registry() noexcept {
  const errno_keeper keep_errno;
  page_vector<address_range> permanent;
  list_permanent_modules(permanent);
  if (permanent.failed()) return nullptr;
  bool unloadable = true;
  for (const address_range& range : permanent)
    unloadable = unloadable && !range.contains(address_of(&started_registry));
  auto* state = static_cast<registry*>(join_registry(sizeof(registry), unloadable));
  if (state == nullptr) return nullptr;
  if (replace_if(state->stage, 0, 1)) {
    start_registry(*state, permanent);
    if (!unloadable) state->options.errors.start();  // A plugin could not tell what the program started with.
    store_release(state->stage, 2);
  }
  for (unsigned round = 0; load_acquire(state->stage) != 2;) back_off(round);
  store_release(root_in_reserve, &state->root);
  store_release(started_registry, state);
  return state;
}

/// Null only if there is no memory for it.
TENURE_DETAIL_INLINED registry* the_registry() noexcept {
  registry* state = load_acquire(started_registry);
  return TENURE_DETAIL_LIKELY(state != nullptr) ? state : find_registry();
}

TENURE_DETAIL_PER_MODULE inline settings& current_settings() noexcept {
  if (registry* state = the_registry()) return state->options;
  alignas(settings) static char spare[sizeof(settings)];
  return *new (spare) settings;
}

TENURE_DETAIL_CLOSE
