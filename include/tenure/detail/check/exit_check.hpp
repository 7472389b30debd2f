// The check at exit, and what each module does when it is loaded and unloaded.
#pragma once

#include <tenure/detail/check/failures.hpp>

TENURE_DETAIL_OPEN(detail)

/// Makes the last check, unless it has been made. True if anything has failed in this process.
inline bool make_final_check(registry& state, std::uintptr_t resume_pc) {
  report result =
      run_check({check_kind::exit, {1, 0}, resume_pc, true, resume_pc == 0 ? check_rules::exit : check_rules::running});
  const bool failed = result.verdict() == verdict::failed || load_relaxed(state.failures_delivered) != 0;
  const bool answered_for =
      state.tell_run != nullptr && state.tell_run(state, failed ? verdict::failed : result.verdict());
  const auto work = [&] {
    deliver_text(result, state.options);
    if (printed_earlier.process == process_id() && printed_earlier.lock.try_lock()) {
      std::vector<finding> all = *printed_earlier.findings;
      printed_earlier.lock.unlock();
      for (finding& each : result.findings) all.push_back(std::move(each));
      result.findings.swap(all);
    }
    if (failed && result.verdict() != verdict::failed)
      add_once(result.errors, "an earlier check in this process failed");
    deliver_json(result, state.options.json, state.options);
  };
  if (!checks_are_on(state)) return false;
  if (result.check.empty() || !as_internal_work(work)) {
    host::write_line(state.options.error_descriptor, {"the leak check is incomplete: out of memory"});
  }
  return failed && !answered_for;
}

inline void check_at_exit(int status) {
  registry* state = the_registry();
  thread_state* own = this_thread_state();
  const bool program_uses_tenure = has_note([](unsigned type) { return type == tracked_file; }, true);
  if (state->leaves_out_this_process() && !program_uses_tenure) return;
  if (own != nullptr && own->busy) {
    return host::write_line(state->options.error_descriptor,
                            {"the leak check is incomplete: a signal handler called exit during an allocation"});
  }
  restart_in_child(*state);
  if (state->process != process_id()) return;  // A child of vfork shares its parent's registry.
  const bool wanted = state->options.check_at_exit && !exchange_atomically(state->exit_check_done, true);
  const bool failed = wanted ? make_final_check(*state, 0) : load_relaxed(state->failures_delivered) != 0;
  if (failed && status == 0 && state->options.exitcode != 0 && (program_uses_tenure || state->preloaded)) {
    exit_now(static_cast<int>(state->options.exitcode));
  }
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
  } else if (load_acquire(state->has_permanent_module)) {
    return;
  }
  on_fork_in_child([] { store_relaxed(*the_registry()->clock, 0); });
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
  if (add_atomically(state->modules, -1) == 0 && state->options.check_at_exit) make_final_check(*state, 0);
  loaded_module own{};
  if (find_module(address_of(&files_running), own) && own.range.contains(load_acquire(state->failure_handler))) {
    store_release(state->failure_handler, 0);
  }
  if (printed_earlier.process == process_id()) delete printed_earlier.findings;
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
