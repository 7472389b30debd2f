// What the registry knows of one thread. It has no destructor, so it serves until the thread's last instruction.
#pragma once

#include <tenure/detail/registry/heap_table.hpp>
#include <tenure/detail/registry/misuse_log.hpp>
#include <tenure/detail/stack/trail.hpp>

TENURE_DETAIL_OPEN(detail)

struct registry;

struct acquisition {
  type_id type;
  std::uintptr_t address;  // Or the descriptor. 0 before the call.
  std::uint64_t bytes;
  stack_id stack;
  std::uint64_t epoch;  // In which it was acquired.
};

/// Watches what one thread acquires and releases, for fail_each and budgets. What it allocates is tenure's own.
struct observer {
  /// Before a call that can fail: true fails it.
  bool (*should_fail)(observer& self, const acquisition& attempt);
  /// Memory only. A block that a tracked allocator took from the watched heap comes once.
  void (*acquired)(observer& self, const acquisition& block);
  void (*released)(observer& self, const acquisition& block);
  observer* outer;  // Observers nest. Any function may be null.
};

struct snapshot;
struct chain_step;

/// What `tenure run --explain` puts into a process. It observes every thread.
struct witness : observer {
  void (*sees_snapshot)(const snapshot& taken);
  void (*sees_chains)(const std::uintptr_t* targets, const chain_step* steps, std::size_t count);
  /// The owner at `address`, which `acquired` made, is in a block that is being freed.
  void (*sees_orphan)(std::uintptr_t address, stack_id acquired);
  /// Is given the JSON of a check that has failed. True if the command will get it. An empty text takes back the last.
  bool (*takes_report)(const char* json, std::size_t size);
};

/// A wrapper's call.
struct wrapper_event {
  verb what;
  type_id type, parent_type;
  stack_id stack;
  const resource* subject;
  std::uintptr_t destination;
  release_ticket ticket;
  const char* text;  // A guard's file, or what the misuse is.
};

/// Kept for later, because a signal handler made it while its thread held a lock.
struct deferred_event {
  wrapper_event event;
  resource subject;
};

/// A thread's latest calls of close, which may turn out to be a sweep of a whole range.
struct closing_run {
  int last;
  stack_id stack;
  unsigned length;  // Of the part that looks like a loop.
  bool was_closed;  // The last number was, already.
  bool is_sweep;
  unsigned doubts;
  misuse_log::entry* doubtful[6];
};

/// The static's initialiser or call_once that a thread entered last. Its guard tells whether it is still running.
struct set_up_run {
  std::uintptr_t guard;
  std::uint32_t serial;
  bool is_once;
};

struct alignas(64) thread_state : capture_setting {
  const std::uint64_t* clock;  // The registry's. While it equals `epoch`, this thread may go on.
  std::uint64_t epoch;
  registry* home;
  cohort* group;
  cohort_id group_id;
  bool busy;         // Inside the registry or the real allocator.
  bool holds_locks;  // A signal handler must not wait for one.
  bool background;   // tenure's own thread.

  bool made_by_program;  // And not by the C library or a sanitizer.
  bool is_ending;        // Its function has returned.
  int keep_depth, internal_depth;
  observer* watcher;
  stack_trail* trail;
  bool avoids_stale;  // See stale_addresses.hpp.
  void* withheld;
  std::uintptr_t signal_stack;  // Only the kernel may have this pointer.
  void* fake_stack;             // Where AddressSanitizer puts its locals, if not on the stack.
  closing_run closes;
  set_up_run set_up;

  std::uintptr_t parked_sp;  // While it waits for a check, with its registers stored above this.
  std::uintptr_t key;        // 0 while the state is unused.
  int id;                    // 0 for a thread that a fork left behind.
  std::uint32_t number;      // Of the state, from 1.
  thread_state *next, *next_in_bucket;

  heap_table::recent_leaves leaves;
  unsigned deferred_count;
  deferred_event deferred[8];
};

TENURE_DETAIL_CLOSE
