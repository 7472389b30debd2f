// How a thread enters the registry, and how a check keeps threads out of it.
#pragma once

#include <tenure/detail/registry/registry.hpp>

TENURE_DETAIL_OPEN(detail)

/// Comes after the clock has lost its `paused` bit.
inline void wake_waiting_threads(registry& state) noexcept {
  add_atomically(state.pauses, 1);
  wake_all(state.pauses);
}

/// Nothing is locked around fork, since that can deadlock with stdio's locks or another library's fork handler.
/// Instead, the child's first event repairs what the vanished threads left.
__attribute__((noinline)) inline void restart_in_child(registry& state) noexcept {
  if (load_acquire(*state.clock) != 0) return;
  const signals_blocked no_handlers;
  if (!replace_if(*state.clock, 0, registry::paused)) return;
  state.process = process_id();
  state.forked = true;
  state.failures_delivered = 0;
  state.first_epoch = ++state.epoch;
  for (thread_state* each = state.threads; each != nullptr; each = each->next) {
    each->id = 0;
    each->parked_sp = 0;
    if (each->key != thread_key()) each->busy = each->holds_locks = false;
  }
  state.cohorts.restart_in_child();
  state.stacks.restart_in_child();
  state.records.for_each_shard([](record_shard& shard) { shard.restart_in_child(); });
  if (!state.mappings.restart_in_child()) state.note_gap(lost_blocks);
  // The child may be on a tiny stack, as GoogleTest's is.
  if (state.after_fork != nullptr) on_spare_stack(state.spare_stack, [&] { state.after_fork(state); });
  state.threads_lock.break_open();
  store_release(*state.clock, state.epoch);
  wake_waiting_threads(state);
}

/// Frees the states of threads that have ended.
inline void sweep_threads(registry& state) noexcept {
  std::uint32_t alive = 0;
  for (thread_state* each = state.threads; each != nullptr; each = each->next) {
    const int id = load_relaxed(each->id);
    if (each->key != 0 && id != 0 && !thread_is_alive(id)) each->key = 0;
    alive += each->key != 0 ? 1 : 0;
  }
  state.sweep_threads_at = 2 * alive + 16;
}

inline thread_state*& thread_bucket(registry& state, std::uintptr_t key) noexcept {
  return state.threads_by_key[spread(key) >> 56];
}

inline thread_state* find_thread_state(thread_state* each, std::uintptr_t key) noexcept {
  while (each != nullptr && each->key != key) each = each->next_in_bucket;
  return each;
}

TENURE_DETAIL_PER_MODULE inline thread_local thread_state* attached_thread = nullptr;

/// The calling thread's state, which all modules share. Null if there is no memory.
__attribute__((noinline)) inline thread_state* attach_thread() noexcept {
  registry* const state = the_registry();
  if (state == nullptr) return nullptr;
  const errno_keeper keep_errno;
  restart_in_child(*state);
  const int id = thread_id();
  const sanitizer::looking_away unseen;
  thread_state*& bucket = thread_bucket(*state, thread_key());
  // First without the lock: finding the stack comes back here, and a pause may hold the lock and wait for this thread.
  thread_state* own = find_thread_state(load_acquire(bucket), thread_key());
  if (own != nullptr && own->id == id) return own;
  {
    signals_blocked no_handlers;
    const locked guard(state->threads_lock, no_handlers);
    own = find_thread_state(bucket, thread_key());
    if (own != nullptr && own->id == id) return own;
    if (own == nullptr && (own = find_thread_state(bucket, 0)) == nullptr &&
        state->thread_count >= state->sweep_threads_at) {
      sweep_threads(*state);
      own = find_thread_state(bucket, 0);
    }
    if (own == nullptr) {
      if ((own = state->memory.make<thread_state>()) == nullptr) {
        state->note_gap(lost_blocks);
        return nullptr;
      }
      own->clock = state->clock;
      own->epoch = ~std::uint64_t{0};
      own->home = state;
      own->store = &state->stacks;
      own->group = &state->cohorts[own->group_id = ageless_cohort];
      own->number = ++state->thread_count;
      own->next = state->threads;
      own->next_in_bucket = bucket;
      store_release(bucket, own);
      store_release(state->threads, own);
    }
    // A reused state keeps its cohort, so that a run of short threads shares one.
    if (own->id != 0 || own->key == 0) {
      own->background = own->made_by_program = own->is_ending = false;
      own->keep_depth = own->internal_depth = 0;
      own->watcher = state->explainer;
      own->signal_stack = 0;
      own->closes = {};
      own->set_up = {};
    }
    own->key = thread_key();
    own->id = id;
    own->stack = {};
    own->fake_stack = sanitizer::own_fake_stack != nullptr ? sanitizer::own_fake_stack() : nullptr;
    if (own->trail != nullptr) own->trail->forget();
    own->busy = true;  // Finding the stack allocates.
  }
  attached_thread = own;
  own->stack = thread_stack();
  store_release(own->busy, false);
  return own;
}

/// Null only if there is no memory for it.
TENURE_DETAIL_INLINED thread_state* this_thread_state() noexcept {
  thread_state* own = attached_thread;
  return TENURE_DETAIL_LIKELY(own != nullptr) ? own : (attached_thread = attach_thread());
}

__attribute__((noinline)) inline void wait_for_check(thread_state& own) noexcept {
  store_release(own.parked_sp, address_of(__builtin_frame_address(0)));
  store_release(own.busy, false);
  registry& state = *own.home;
  for (std::uint32_t pauses = load_acquire(state.pauses); (load_acquire(*own.clock) & registry::paused) != 0;) {
    wait_while(state.pauses, pauses);
    pauses = load_acquire(state.pauses);
  }
  store_relaxed(own.parked_sp, 0);
  store_relaxed(own.busy, true);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/// Deals with a fork, a pause or a new epoch.
__attribute__((noinline)) inline void catch_up(thread_state& own) noexcept {
  __builtin_unwind_init();  // Puts every register on the stack, where a scan finds it without sending a signal.
  const errno_keeper keep_errno;
  registry& state = *own.home;
  for (std::uint64_t now; (now = load_acquire(*own.clock)) != own.epoch;) {
    if (now == 0) {
      restart_in_child(state);
    } else if ((now & registry::paused) != 0) {
      wait_for_check(own);
    } else {
      if (load_relaxed(own.id) == 0) store_relaxed(own.id, thread_id());
      const signals_blocked no_handlers;
      const cohort_id before = own.group_id, next = state.cohorts.make(own.epoch = now, own.number);
      own.group = &state.cohorts[own.group_id = next];
      state.cohorts.retire(before);
      if (next == ageless_cohort) state.note_gap(lost_ages);
    }
  }
}

/// A signal may land after a thread has set `busy` and before it has seen a pause that is complete already.
__attribute__((noinline)) inline void keep_clear_of_collection(thread_state& own) noexcept {
  const errno_keeper keep_errno;
  for (unsigned round = 0; (load_acquire(*own.clock) & registry::paused) != 0 && !own.store->hold_off_collection();)
    back_off(round);
}

TENURE_DETAIL_INLINED unsigned depth_limit(const thread_state& own) noexcept {
  const unsigned depth = own.home->options.depth;
  return depth - 1 < deepest_stack ? depth : deepest_stack;
}

/// The registry is changed only inside a section. One is nested when a signal handler, or something that tenure has
/// called, comes back in.
class section {
 public:
  TENURE_DETAIL_INLINED explicit section(thread_state& own) noexcept : own_(own), nested_(load_relaxed(own.busy)) {
    if (TENURE_DETAIL_UNLIKELY(nested_)) {
      keep_clear_of_collection(own);
      return;
    }
    store_relaxed(own.busy, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);  // The processor's fence is paid by the pause, in flush_other_threads.
    if (TENURE_DETAIL_UNLIKELY(load_acquire(*own.clock) != own.epoch)) catch_up(own);
  }
  section(const section&) = delete;
  section& operator=(const section&) = delete;
  TENURE_DETAIL_INLINED ~section() { store_release(own_.busy, nested_); }

  TENURE_DETAIL_INLINED bool nested() const noexcept { return nested_; }
  TENURE_DETAIL_INLINED thread_state& thread() const noexcept { return own_; }
  TENURE_DETAIL_INLINED registry& state() const noexcept { return *own_.home; }

  /// The cohort for what is acquired now.
  TENURE_DETAIL_INLINED cohort_id cohort() const noexcept {
    return own_.internal_depth != 0 ? own_cohort : own_.group_id;
  }

  TENURE_DETAIL_INLINED void count(cohort_id id, tally which, std::int64_t step) const noexcept {
    if (TENURE_DETAIL_LIKELY(id == own_.group_id && !nested_ && id != ageless_cohort)) {
      store_release(own_.group->held[which], load_relaxed(own_.group->held[which]) + step);
    } else {
      add_atomically(state().cohorts[id].adjusted[which], step);
    }
  }

  /// The id lasts only until a collection, unless it goes into a block's word within this section.
  TENURE_DETAIL_INLINED stack_id capture_briefly(site_id label, const origin& from) const noexcept {
    // A nested section may have interrupted the trail's own work.
    const bool walks = has_fast_unwinder && from.sp != 0 && !nested_ && (own_.trail != nullptr || map_once(own_.trail));
    if (TENURE_DETAIL_UNLIKELY(!walks)) return own_.capture_portably(label, from.pc, depth_limit(own_));
    own_.trail->begin(own_, label, from.pc, from.sp, from.fp, depth_limit(own_));
    return own_.trail->result(*own_.store);
  }
  TENURE_DETAIL_INLINED stack_id capture(site_id label, const origin& from) const noexcept {
    return own_.store->pin(capture_briefly(label, from));
  }

  /// Whether an observer wants this call to fail.
  bool should_fail(type_id type, std::uint64_t bytes, stack_id stack) const noexcept {
    for (observer* each = watcher(); each != nullptr; each = each->outer) {
      if (each->should_fail != nullptr && each->should_fail(*each, {type, 0, bytes, stack, own_.epoch})) return true;
    }
    return false;
  }

  void tell(void (*observer::*what)(observer&, const acquisition&), const acquisition& block) const noexcept {
    for (observer* each = watcher(); each != nullptr; each = each->outer) {
      if (each->*what != nullptr) (each->*what)(*each, block);
    }
  }

  misuse_log::entry* log_misuse(const char* what, type_id type, std::uint64_t bytes, stack_id stack,
                                const char* other_role = "", stack_id other_stack = 0, const char* advice = "",
                                bool is_excused = false) const noexcept {
    return state().misuses.add({state().intern(what), state().intern(other_role), state().intern(advice), own_.epoch,
                                own_.number, stack, other_stack, type, bytes, is_excused});
  }

 private:
  observer* watcher() const noexcept { return nested_ || own_.internal_depth != 0 ? nullptr : own_.watcher; }

  sanitizer::looking_away unseen_;
  thread_state& own_;
  const bool nested_;
};

/// What is acquired from now on has this epoch or a later one. 0 if there is no memory.
inline std::uint64_t begin_epoch() noexcept {
  thread_state* own = this_thread_state();
  if (own == nullptr) return 0;
  const section inside(*own);
  add_atomically(inside.state().epoch, 1);
  return add_atomically(*inside.state().clock, 1) & ~registry::paused;
}

/// While one lives, other threads wait on entering the registry, so nothing is acquired or released. They are not
/// interrupted. Its thread must take no lock that they may hold, such as the loader's or stdio's.
class registry_pause {
 public:
  /// With `patience_ms` it waits no longer than that for a thread, and not at all for another pause.
  explicit registry_pause(thread_state& own, unsigned patience_ms = 0) noexcept : own_(own), was_busy_(own.busy) {
    registry& state = *own.home;
    restart_in_child(state);
    if (patience_ms == 0) {
      no_handlers_.take(state.threads_lock);
    } else if (!state.threads_lock.try_lock()) {
      complete_ = has_begun_ = false;
      return;
    }
    own.busy = true;
    if (own.id == 0) own.id = thread_id();
    __atomic_fetch_or(state.clock, registry::paused, __ATOMIC_SEQ_CST);
    if (state.thread_count > 1) flush_other_threads();
    const std::uint64_t deadline = milliseconds_now() + (patience_ms != 0 ? patience_ms : state.options.stop_timeout);
    for (thread_state* each = state.threads; each != nullptr; each = each->next) {
      for (unsigned round = 0; each != &own && each->key != 0 && load_acquire(each->busy);) {
        back_off(round);
        if (round < 100 || milliseconds_now() < deadline) continue;
        complete_ = complete_ && !thread_is_alive(each->id);
        break;
      }
    }
  }
  registry_pause(const registry_pause&) = delete;
  registry_pause& operator=(const registry_pause&) = delete;
  ~registry_pause() {
    if (!has_begun_) return;
    __atomic_fetch_and(own_.home->clock, ~registry::paused, __ATOMIC_RELEASE);
    wake_waiting_threads(*own_.home);
    own_.busy = was_busy_;
    own_.home->threads_lock.unlock();
  }

  bool has_begun() const noexcept { return has_begun_; }

  /// False if a thread did not come out in time.
  bool complete() const noexcept { return complete_; }

 private:
  sanitizer::looking_away unseen_;
  signals_blocked no_handlers_;
  thread_state& own_;
  const bool was_busy_;
  bool complete_ = true, has_begun_ = true;
};

TENURE_DETAIL_CLOSE
