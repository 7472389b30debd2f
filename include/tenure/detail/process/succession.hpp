// Follows a program that goes into the background. A fork normally leaves the past with the parent, and the child
// answers only for what it acquires. When the parent ends and a detached child goes on, it is the other way round.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

/// The letter that `ps` shows; Z also if there is no such process, and S if there is no telling.
inline char state_of_process(int process) noexcept {
  page_vector<char> text;
  const bool is_read = read_proc_file(numbered_path("/proc/", process, "/stat").data, text);
  if (const char* name_end = is_read ? std::strrchr(text.begin(), ')') : nullptr) return name_end[2];
  return system_call(SYS_kill, process, 0) == -ESRCH ? 'Z' : 'S';
}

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
    own.is_child_of_go_between = (own.is_detached || own.generation == 1) && own.forks == 0 && is_young();
    own.parent = std::exchange(own.process, process_id());
    own.born = milliseconds_now();
    own.forks = 0;
    ++own.generation;
    if (own.is_child_of_go_between && own.is_detached && state.may_succeed != nullptr) state.may_succeed();
  }

  /// After setsid.
  static void detaches(registry& state) noexcept {
    if (own.process != process_id() || own.shared == nullptr || own.generation == 0 || own.generation > 2) return;
    own.is_detached = true;
    const int heir = load_acquire(own.shared->heir);
    if (heir >= 0) replace_if(own.shared->heir, heir, own.process);
    if (state.may_succeed != nullptr) state.may_succeed();
  }

  /// In the child of daemon, whose parent has ended in a way that no hook sees.
  static void is_daemon(registry& state) noexcept {
    if (own.shared == nullptr || own.generation != 1) return;
    own.is_detached = true;
    take_over(state, true);
    if (state.may_succeed != nullptr) state.may_succeed();
  }

 private:
  /// Shared by the program and all its forks.
  struct line {
    int program;
    int heir;           // A detached child, or 0. Negative once the program has handed on to it.
    int has_kept_past;  // The program has ended with a check of everything.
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

  /// The middle process of a double fork ends at once.
  static bool is_young() noexcept { return milliseconds_now() - own.born < 2000; }
  static int last_child() noexcept { return static_cast<int>(own.last_child.get()); }
  static bool is_gone(int process) noexcept { return state_of_process(process) == 'Z'; }

  static bool is_program(registry& state) noexcept {
    if (own.process != process_id()) return false;
    if (load_acquire(own.generation) == 0) return true;
    const int heir = own.shared != nullptr ? load_acquire(own.shared->heir) : 0;
    const bool kept_past = own.shared != nullptr && load_acquire(own.shared->has_kept_past) != 0;
    const bool is_due = heir == -own.process || (heir == own.process && (kept_past || is_gone(own.shared->program)));
    if (is_due && replace_if(own.shared->heir, heir, 0)) take_over(state, !kept_past);
    return is_due;
  }

  static void take_over(registry& state, bool with_past) noexcept {
    restart_in_child(state);
    own.shared->program = own.process;
    store_release(own.shared->has_kept_past, 0);
    if (with_past && state.cohorts.has_lost_parents()) state.note_gap(lost_records);
    if (with_past) {
      store_relaxed(state.first_epoch, 1);
      add_atomically(state.failures_delivered, own.failures);
    }
    if (state.only_process != 0) store_relaxed(state.only_process, own.process);
    store_relaxed(state.forked, false);
    state.options.errors.take_copy_back();
    store_release(own.generation, 0);
  }

  /// Which of a parent and its child gets there first is chance. So each waits for the other while that is busy, but
  /// not while it sleeps, since it may be waiting too.
  template <class Done>
  static void wait_for(int process, const registry& state, Done done) noexcept {
    const std::uint64_t deadline = milliseconds_now() + state.options.thread_grace;
    for (int idle = 0; idle < 5 && !done() && milliseconds_now() < deadline; sleep_microseconds(200)) {
      const char now = state_of_process(process);
      if (now == 'Z') return;
      idle = now == 'R' || now == 'D' ? 0 : idle + 1;
    }
  }

  /// For a process that is about to end or to exec.
  static void take_over_or_withdraw(registry& state) noexcept {
    line& shared = *own.shared;
    const auto is_heir = [&] { return std::abs(load_acquire(shared.heir)) == own.process; };
    if (own.is_child_of_go_between && is_young()) wait_for(own.parent, state, is_heir);
    if (is_heir()) wait_for(shared.program, state, [&] { return is_program(state); });
    if (!replace_if(shared.heir, own.process, 0)) is_program(state);
  }

  static void execs(registry& state) noexcept {
    if (own.process != process_id() || own.shared == nullptr || own.generation == 0) return;
    if (own.is_detached) return take_over_or_withdraw(state);
    replace_if(own.shared->heir, own.process, 0);
  }

  /// True if this is the middle process of a double fork.
  static bool passes_to_child() noexcept {
    if ((!own.is_detached && own.generation != 1) || own.forks != 1 || !is_young() || is_gone(last_child()))
      return false;
    int& heir = own.shared->heir;
    return replace_if(heir, own.process, last_child()) || replace_if(heir, -own.process, -last_child()) ||
           (own.generation <= 1 && replace_if(heir, 0, last_child()));
  }

  /// From here on it is like a forked child, which answers for what it has acquired since the fork.
  static bool hands_on(registry& state) noexcept {
    line& shared = *own.shared;
    if (own.forks != 0) wait_for(last_child(), state, [&] { return load_acquire(shared.heir) != 0; });
    int heir = load_acquire(shared.heir);
    while (heir > 0 && !is_gone(heir) && !replace_if(shared.heir, heir, -heir)) heir = load_acquire(shared.heir);
    if (heir <= 0 || (is_gone(heir) && load_acquire(shared.heir) == heir)) return false;
    state.first_epoch = own.fork_epoch;
    state.forked = true;
    state.tell_run = nullptr;  // To the command, the program is still running.
    return true;
  }

  static void ends(registry& state, int status) noexcept {
    if (own.process != process_id() || own.shared == nullptr) return;
    const errno_keeper keep_errno;
    // A test suite's helper does not stand in for it.
    const bool may_pass_on = (status & 0xff) == 0 && !load_relaxed(state.checks_itself);
    bool has_heir = may_pass_on && passes_to_child();
    if (!has_heir && own.generation != 0) take_over_or_withdraw(state);
    if (own.generation == 0) {
      has_heir = may_pass_on && hands_on(state);
      if (!has_heir) store_release(own.shared->has_kept_past, 1);
    }
    if (has_heir && !contains(state.options.json, "%p")) state.options.json[0] = '\0';
    own.shared = nullptr;
  }

  TENURE_DETAIL_PER_MODULE static inline place own{};
  TENURE_DETAIL_PER_MODULE static constexpr succession_calls calls{ends, execs, is_program};
};

TENURE_DETAIL_CLOSE
