// Follows a program that goes into the background. A forked child normally answers only for what it acquires. When the
// parent ends and a detached child goes on, that child is the program: it answers for the past too, and the parent no
// longer for the descriptors that it has passed on.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

class succession {
 public:
  static void start(registry& state) noexcept {
    own.process = state.process;
    state.succession = &calls;
  }

  static void before_fork(registry& state) noexcept {
    if (!is_program(state)) return;
    if (own.shared == nullptr) own.shared = static_cast<line*>(map_pages(sizeof(line), shared_with_children));
    if (own.shared != nullptr) own.shared->program = own.process;
    own.fork_epoch = begin_epoch();
    own.failures = load_relaxed(state.failures_delivered);
  }

  static void in_parent(int child) noexcept {
    own.last_child.set(static_cast<unsigned>(child));
    add_atomically(own.forks, 1);
  }

  static void in_child(registry& state) noexcept {
    own.is_child_of_go_between = may_be_go_between() && own.forks == 0;
    own.parent = std::exchange(own.process, process_id());
    own.born = milliseconds_now();
    own.forks = 0;
    ++own.generation;
    if (own.is_child_of_go_between && own.is_detached && state.may_succeed != nullptr) state.may_succeed();
  }

  /// After setsid.
  static void detaches(registry& state) noexcept {
    if (!is_in_line() || own.generation == 0 || own.generation > 2) return;
    own.is_detached = true;
    const int heir = load_acquire(own.shared->heir);
    if (heir >= 0) name_heir(heir, own.process);
    if (state.may_succeed != nullptr) state.may_succeed();
  }

  /// In the child of daemon, whose parent has ended in a way that no hook sees.
  static void is_daemon(registry& state) noexcept {
    if (!is_in_line() || own.generation != 1) return;
    own.is_detached = true;
    take_over(state, true);
    if (state.may_succeed != nullptr) state.may_succeed();
  }

 private:
  enum stage : unsigned { running, ending, has_kept_past };

  /// Shared by the program and all its forks.
  struct line {
    int program;
    unsigned now;         // The stage of the program.
    int heir;             // A detached child, or 0. Negative once the program has handed on to it.
    std::uint64_t epoch;  // Of the fork that led to the heir.
    int ending_child;     // The last that might be the heir and has come to its end.
    int other_program;    // The last that might have been, and has called exec.
  };

  /// Describes one process, and a fork copies it.
  struct place {
    line* shared;
    int process, parent;
    disguised last_child;  // Or a check would think that a global holds it.
    unsigned generation;   // Forks since the program.
    unsigned forks, failures;
    bool is_detached, is_child_of_go_between;
    std::uint64_t born, fork_epoch;
  };

  /// False in a child of vfork.
  static bool is_in_line() noexcept { return own.shared != nullptr && own.process == process_id(); }
  static bool is_young() noexcept { return milliseconds_now() - own.born < 2000; }
  /// The middle process of a double fork ends at once.
  static bool may_be_go_between() noexcept { return (own.is_detached || own.generation == 1) && is_young(); }
  static int last_child() noexcept { return static_cast<int>(own.last_child.get()); }
  static bool is_gone(int process) noexcept { return state_of_process(process) == 'Z'; }

  static bool name_heir(int before, int heir) noexcept {
    if (!replace_if(own.shared->heir, before, heir)) return false;
    store_release(own.shared->epoch, own.fork_epoch);
    return true;
  }

  static bool is_program(registry& state) noexcept {
    if (own.process != process_id()) return false;
    if (load_acquire(own.generation) == 0) return true;
    if (own.shared == nullptr) return false;
    const int heir = load_acquire(own.shared->heir);
    const bool kept_past = load_acquire(own.shared->now) == stage::has_kept_past;
    const bool is_due = heir == -own.process || (heir == own.process && (kept_past || is_gone(own.shared->program)));
    if (is_due && replace_if(own.shared->heir, heir, 0)) take_over(state, !kept_past);
    return is_due;
  }

  static void take_over(registry& state, bool with_past) noexcept {
    restart_in_child(state);
    own.shared->program = own.process;
    store_release(own.shared->now, stage::running);
    if (with_past) {
      if (state.cohorts.has_lost_parents()) state.note_gap(lost_records);
      store_relaxed(state.first_epoch, 1);
      add_atomically(state.failures_delivered, own.failures);
    }
    if (state.only_process != 0) store_relaxed(state.only_process, own.process);
    store_relaxed(state.forked, false);
    state.options.errors.take_copy_back();
    store_release(own.generation, 0);
  }

  /// Which of a parent and its child gets there first is chance. So each waits for the other while that is busy, but
  /// not while it sleeps, since it may be waiting for something else.
  template <class Done>
  static void wait_for(int process, const registry& state, Done done) noexcept {
    const std::uint64_t deadline = milliseconds_now() + state.options.thread_grace;
    for (int idle = 0; idle < 5 && !done() && milliseconds_now() < deadline; sleep_microseconds(200)) {
      const char now = state_of_process(process);
      if (now == 'Z') return;
      const bool is_ending = process == own.shared->program && load_acquire(own.shared->now) == stage::ending;
      idle = is_busy_state(now) || is_ending ? 0 : idle + 1;
    }
  }

  /// Another program that is launched in this way is not this one.
  static void execs(registry& state) noexcept {
    if (!is_in_line() || own.generation == 0 || !(own.is_detached || own.is_child_of_go_between)) return;
    store_release(own.shared->other_program, own.process);
    if (!replace_if(own.shared->heir, own.process, 0)) is_program(state);
  }

  static void take_over_or_withdraw(registry& state) noexcept {
    line& shared = *own.shared;
    const auto is_heir = [&] { return std::abs(load_acquire(shared.heir)) == own.process; };
    if (!own.is_detached && !own.is_child_of_go_between) return;
    store_release(shared.ending_child, own.process);
    if (own.is_child_of_go_between && is_young()) wait_for(own.parent, state, is_heir);
    if (is_heir()) wait_for(shared.program, state, [&] { return is_program(state); });
    if (!replace_if(shared.heir, own.process, 0)) is_program(state);
  }

  /// Waits to see whether a child is about to call exec.
  static bool stays(int child, const registry& state) noexcept {
    const line& shared = *own.shared;
    const auto has_left = [&] { return load_acquire(shared.other_program) == child; };
    wait_for(child, state, [&] { return has_left() || load_acquire(shared.ending_child) == child; });
    return !has_left() && !is_gone(child);
  }

  /// True if this is the middle process of a double fork.
  static bool passes_to_child(const registry& state) noexcept {
    if (!may_be_go_between() || own.forks != 1 || !stays(last_child(), state)) return false;
    return name_heir(own.process, last_child()) || name_heir(-own.process, -last_child()) ||
           (own.generation <= 1 && name_heir(0, last_child()));
  }

  static bool hands_on(registry& state) noexcept {
    line& shared = *own.shared;
    if (own.forks != 0) wait_for(last_child(), state, [&] { return load_acquire(shared.heir) != 0; });
    // A go-between may name another meanwhile.
    for (int heir = 0, seen; (seen = load_acquire(shared.heir)) > 0 && seen != heir;) {
      if (!stays(heir = seen, state) || !replace_if(shared.heir, heir, -heir)) continue;
      state.epoch_of_heir = std::max(load_acquire(shared.epoch), std::uint64_t{1});
      return true;
    }
    return false;
  }

  static void ends(registry& state, int status) noexcept {
    if (!is_in_line()) return;
    const errno_keeper keep_errno;
    // A test suite's helper does not stand in for it.
    const bool may_pass_on = (status & 0xff) == 0 && !load_relaxed(state.checks_itself);
    if (may_pass_on && passes_to_child(state)) {
      state.epoch_of_heir = 1;
    } else if (own.generation != 0) {
      take_over_or_withdraw(state);
    }
    if (own.generation == 0) {
      store_release(own.shared->now, stage::ending);
      if (!may_pass_on || !hands_on(state)) store_release(own.shared->now, stage::has_kept_past);
    }
    own.shared = nullptr;
  }

  TENURE_DETAIL_PER_MODULE static inline place own{};
  TENURE_DETAIL_PER_MODULE static constexpr succession_calls calls{ends, execs, is_program};
};

TENURE_DETAIL_CLOSE
