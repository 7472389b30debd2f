// The ways in which a process ends, and the verdict, report and status that each gives.
#pragma once

#include <tenure/detail/check/failures.hpp>

TENURE_DETAIL_OPEN(detail)

/// The report of an end at which no leak was looked for. It has the misuse that no check has reported.
inline report unchecked_report(registry& state, std::string_view cause) {
  report result;
  result.check = word_for(check_kind::exit);
  const auto work = [&] {
    if (checks_are_on(state)) add_open_misuse(state, {state.first_epoch, 0}, true, result);
    result.gaps.push_back(join({"leaks were not checked, because ", cause}));
    finish_check(state, result);
  };
  if (!as_internal_work(work)) give_up_for_memory(result);
  return result;
}

/// Tells `tenure run`, if it is waiting. True if the status must show a failure.
inline bool give_last_verdict(registry& state, verdict last) noexcept {
  if (load_relaxed(state.failures_delivered) != 0) last = verdict::failed;
  const bool answered_for = state.tell_run != nullptr && state.tell_run(state, last);
  return last == verdict::failed && !answered_for && state.options.exitcode != 0;
}

/// The same with the last report, whose JSON also gets what was printed earlier.
inline bool deliver_last_report(registry& state, report& result, finding_list& findings, bool prints = true) {
  const verdict outcome = findings.verdict_of(result);
  const auto print = [&] {
    findings.adopt(result.findings);
    if (prints && !hand_to_explainer(state, result, findings)) deliver_text(result, findings, state.options);
  };
  if (result.check.empty() || !as_internal_work(print)) {
    host::write_line(state.options.errors.descriptor(), {"the leak check is incomplete: out of memory"});
    if (outcome != verdict::failed)
      return give_last_verdict(state, state.options.strict ? verdict::failed : verdict::incomplete);
  }
  const bool fails = give_last_verdict(state, outcome);
  as_internal_work([&] {
    if (printed_earlier.process == process_id() && printed_earlier.lock.try_lock()) {
      std::vector<finding> earlier = *printed_earlier.findings;
      printed_earlier.lock.unlock();
      std::vector<packed_finding> later = std::exchange(findings.all, {});
      findings.adopt(earlier);
      for (packed_finding& each : later) findings.all.push_back(std::move(each));
    }
    if (load_relaxed(state.failures_delivered) != 0 && findings.verdict_of(result) != verdict::failed)
      add_once(result.errors, "an earlier check in this process failed");
    // The file is for the child that has taken this process's place.
    if (state.epoch_of_heir == 0 || findings.verdict_of(result) == verdict::failed)
      deliver_json(result, findings, state.options.json, state.options);
  });
  return fails;
}

/// `note` is for the report. True if the status must show a failure.
inline bool make_final_check(registry& state, std::uintptr_t resume_pc, check_rules rules,
                             const live_frame* caller = nullptr, const char* note = nullptr) {
  struct while_checking {
    int& checking;
    ~while_checking() { store_release(checking, 0); }
  } const noted{state.process_in_final_check};
  store_release(noted.checking, process_id());
  recorded_findings findings;
  if (checks_are_on(state)) {
    report result = run_check({check_kind::exit, {1, 0}, resume_pc, true, rules, caller}, &findings);
    if (note != nullptr) as_internal_work([&] { result.notes.emplace_back(note); });
    return deliver_last_report(state, result, findings);
  }
  // LeakSanitizer's switch is often set for another reason, so whoever asked for this very check hears of it.
  const char* theirs = host::variable("LSAN_OPTIONS");
  const bool inherited = !state.options.detect_leaks && theirs != nullptr && contains(theirs, "detect_leaks");
  report result = unchecked_report(state, inherited                    ? "LSAN_OPTIONS has detect_leaks=0: remove it"
                                          : state.options.detect_leaks ? "__lsan_is_turned_off says so"
                                                                       : "detect_leaks is 0");
  return deliver_last_report(state, result, findings, state.options.strict || (state.preloaded && inherited));
}

/// If a signal is stopping the process, it must not end in another way.
inline void yield_to_stop_signal(const registry& state) noexcept {
  if (const auto finish = load_acquire(state.finish_stop)) finish();
}

/// The first step of every end.
inline void begin_ending(registry& state, int status) noexcept {
  yield_to_stop_signal(state);
  if (state.succession != nullptr) state.succession->ends(state, status);
}

/// A program that knows nothing of tenure keeps its status, whatever a library of its has found.
inline bool program_uses_tenure() noexcept {
  return has_note([](unsigned type) { return type == tracked_file; }, true);
}

/// For an end that runs no destructor, where a check would cry wolf. Returns the status to end with. It allocates only
/// if something has failed, since a signal handler may be the caller.
inline int end_without_check(int status, const char* cause) {
  registry* state = the_registry();
  if (state != nullptr) begin_ending(*state, status);
  // A child of vfork shares its parent's registry, and one of fork that has done nothing has a copy.
  if (state == nullptr || state->process != process_id() || state->leaves_out_this_process()) return status;
  thread_state* own = this_thread_state();
  if (exchange_atomically(state->exit_check_done, true)) return status;
  bool has_failure = load_relaxed(state->failures_delivered) != 0;
  state->misuses.for_each([&](const misuse_log::entry& each) {
    has_failure = has_failure || (each.is_open() && !each.event.is_excused && each.event.epoch >= state->first_epoch);
  });
  // This is the right way for a forked child to end, and for a daemon's parent.
  const bool owes_check = !state->forked && state->epoch_of_heir == 0 && state->options.checks_at_exit();
  bool fails = false;
  if (has_failure && own != nullptr && !own->busy) {
    report result = unchecked_report(*state, cause);
    finding_list findings;
    fails = deliver_last_report(*state, result, findings);
  } else if (has_failure || owes_check) {
    const bool is_alone = state->tell_run == nullptr;  // Otherwise the command says it, and applies `strict`.
    fails = give_last_verdict(
        *state, has_failure || (is_alone && state->options.strict) ? verdict::failed : verdict::incomplete);
    // A program that has made its own check may well leave this way with the result.
    if (is_alone && (state->options.strict || (checks_are_on(*state) && !load_relaxed(state->checks_itself))))
      host::write_line(state->options.errors.descriptor(), {"leaks were not checked: ", cause});
  }
  return fails && (status & 0xff) == 0 ? static_cast<int>(state->options.exitcode) : status;
}

/// Under `tenure run` the file is for the process that it checks, and not for a child that has inherited the setting.
inline void leave_report_to(std::string_view checked_process, registry& state) noexcept {
  std::uint64_t checked = 0;
  char* const json = state.options.json;
  if (!read_number(checked_process, checked) || checked == 0 || checked == static_cast<unsigned>(process_id())) return;
  state.json_of_run = state.intern(json);
  if (!contains(json, "%p") && !host::is_special(json)) json[0] = '\0';
}

/// An older report must not be taken for this run's, should it end without one. `tenure run` sees to that itself.
inline void withdraw_old_report(const settings& options) {
  if (options.json[0] == '\0') return;
  const std::string path = with_process_id(options.json);
  const std::uint64_t version = host::version_of(path);
  if (version == 0 || host::is_special(path) || version == host::version_of(options.baseline)) return;
  report result;
  result.check = word_for(check_kind::exit);
  result.process = static_cast<unsigned>(process_id());
  result.program = host::program_path();
  result.gaps.emplace_back("the program is still running, or ended without its check at exit");
  if (!host::replace_content(path, as_json(result), options.write_timeout)) unlink(path.c_str());
}

TENURE_DETAIL_CLOSE
