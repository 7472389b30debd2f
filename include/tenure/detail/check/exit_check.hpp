// The check at exit, and what each module does when it is loaded and unloaded.
#pragma once

#include <tenure/detail/check/ending.hpp>

TENURE_DETAIL_OPEN(detail)

/// Returns the status to end with.
inline int check_at_end(int status, check_rules rules, const live_frame* caller = nullptr) {
  registry* state = the_registry();
  begin_ending(*state, status);
  thread_state* own = this_thread_state();
  const bool is_users = program_uses_tenure();
  if (state->leaves_out_this_process() && !is_users) return status;
  if (own != nullptr && own->busy)
    return end_without_check(status, "a signal handler called exit during an allocation");
  restart_in_child(*state);
  if (state->process != process_id()) return status;  // A child of vfork shares its parent's registry.
  const bool wanted = !exchange_atomically(state->exit_check_done, true) && state->options.checks_at_exit();
  const bool fails = wanted
                         ? make_final_check(*state, 0, rules, caller)
                         : load_relaxed(state->failures_delivered) != 0 && give_last_verdict(*state, verdict::failed);
  yield_to_stop_signal(*state);
  state->options.errors.take_copy_back();
  state->options.errors.drop_copy();  // Or Valgrind would list it.
  return fails && status == 0 && (is_users || state->preloaded) ? static_cast<int>(state->options.exitcode) : status;
}

inline void check_at_exit(int status) {
  const auto check = [](void* given) {
    int& last = *static_cast<int*>(given);
    last = check_at_end(last, check_rules::exit);
  };
  int changed = status;
  call_with_room(check, &changed);
  if (changed != status) exit_now(changed);
}

TENURE_DETAIL_PER_MODULE inline bool is_exiting = false;

/// Noted for a check from which no unwinder can reach it.
TENURE_DETAIL_PER_MODULE inline live_frame caller_of_exit{};

/// LeakSanitizer makes its check before the shared libraries' destructors, and ends the process if it finds a leak.
TENURE_DETAIL_PER_MODULE inline void prepare_for_leak_sanitizer() noexcept {
  if (!sanitizer::checks_leaks() || sanitizer::call_at_death == nullptr) return;
  std::atexit([] {
    is_exiting = true;
    as_internal_work([] { find_live_frame(0, caller_of_exit); });
  });
  sanitizer::call_at_death([] {
    const bool is_error = sanitizer::has_reported_error != nullptr && sanitizer::has_reported_error() != 0;
    if (!is_error && is_exiting) check_at_end(1, check_rules::early_exit, &caller_of_exit);
  });
}

/// How many of this module's source files have started and not yet finished.
TENURE_DETAIL_PER_MODULE inline unsigned files_running = 0;

TENURE_DETAIL_PER_MODULE inline void start_file() noexcept {
  if (files_running++ != 0) return;
  registry* state = the_registry();
  if (state == nullptr) return;
  const errno_keeper keep_errno;
  const internal_scope internal;
  add_atomically(state->modules, 1);
  if (state->stacks.modules().is_permanent(address_of(&files_running))) {
    if (exchange_atomically(state->has_permanent_module, true)) return;
    prepare_for_leak_sanitizer();
  } else if (load_acquire(state->has_permanent_module)) {
    return;
  }
  on_fork_in_child([] {
    store_relaxed(*the_registry()->clock, 0);
    the_registry()->options.errors.shelve_copy();
  });
  if (const char* checked = host::variable("TENURE_RUN_PID")) return leave_report_to(checked, *state);
  as_internal_work([&] { withdraw_old_report(state->options); });
}

TENURE_DETAIL_PER_MODULE inline void finish_file() noexcept {
  if (--files_running != 0) return;
  registry* state = the_registry();
  if (state == nullptr) {
    return host::write_line(2, {"the leak check is incomplete: no memory for the registry"});
  }
  if (state->stacks.modules().is_permanent(address_of(&files_running))) {
    if (!exchange_atomically(state->exit_check_armed, true)) run_after_destructors(check_at_exit);
    return;
  }
  // A plugin can leave no handler behind. If nothing else uses tenure it checks now, and leaves the status alone.
  if (add_atomically(state->modules, -1) == 0 && state->options.checks_at_exit())
    make_final_check(*state, 0, check_rules::exit);
  loaded_module own{};
  if (find_module(address_of(&files_running), own) && own.range.contains(load_acquire(state->failure_handler))) {
    store_release(state->failure_handler, 0);
  }
  if (printed_earlier.process == process_id()) delete printed_earlier.findings;
  process_tally::discard();
}

// Priority 101 runs before a module's static constructors, and after its static destructors.
__attribute__((constructor(101))) static void start_this_file() {
  start_file();
  if (ends_by_exit_handler) std::atexit(finish_file);
}
__attribute__((destructor(101))) static void finish_this_file() {
  if (!ends_by_exit_handler) finish_file();
}

TENURE_DETAIL_CLOSE
