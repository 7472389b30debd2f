// Makes the `report_signal` setting work: each signal writes a check of the program to a numbered file.
#pragma once

#include <tenure/detail/process/live_report.hpp>
#include <tenure/detail/process/request_signal.hpp>
#include <tenure/detail/registry/program_threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// "heap.json" gives "heap.1.json". Another process than the run's first puts its id before the number, unless the
/// pattern has it.
inline std::string numbered_report_path(std::string_view pattern, bool is_first, std::uint64_t number) {
  if (pattern.empty()) pattern = "tenure-%p.json";
  const std::size_t name_size = base_name(pattern).size(), dot = base_name(pattern).rfind('.');
  const std::size_t end = dot == not_found || dot == 0 ? pattern.size() : pattern.size() - name_size + dot;
  return join({pattern.substr(0, end), is_first || contains(pattern, "%p") ? "." : ".%p.", decimal(number),
               pattern.substr(end)});
}

/// Whoever signals a script means the server that it has started. False if this is no shell, or it has started nothing.
inline bool pass_request_to_children(registry& state, bool for_the_run) {
  if (!is_one_of(base_name(host::program_path()), "sh ash dash bash ksh mksh zsh busybox")) return false;
  // It may have started a child that it has yet to record.
  const std::uint64_t deadline = milliseconds_now() + state.options.thread_grace;
  while (is_busy_state(state_of_process(process_id())) && milliseconds_now() < deadline) sleep_microseconds(1000);
  page_vector<int> children;
  for_each_live([&](const live_record& each) {
    const object_kind* kind = state.types[each.type].object;
    if (kind != nullptr && kind->how == object_kind::held::as_process_id)
      children.push_back(static_cast<int>(each.address));
  });
  for (const int child : children) request_signal::one.pass_on(child, for_the_run && children.size() == 1);
  return !children.empty();
}

/// False if another process is to write it.
__attribute__((noinline)) inline bool write_numbered_report(registry& state, std::uint64_t number) {
  const std::uintptr_t resume_pc = TENURE_DETAIL_RETURN_ADDRESS();
  if (state.succession != nullptr) state.succession->is_program(state);
  restart_in_child(state);
  const bool is_first = request_signal::one.is_for_the_run() || (!state.forked && state.json_of_run == nullptr);
  bool is_passed_on = false;
  as_internal_work([&] { is_passed_on = pass_request_to_children(state, is_first); });
  if (is_passed_on) return false;
  const report checked = check_running_program(resume_pc);
  const settings& options = state.options;
  const bool written = as_internal_work([&] {
    const char* const json = state.json_of_run != nullptr ? state.json_of_run : options.json;
    const bool is_stream = json[0] != '\0' && host::is_special(json);
    finding_list findings(checked.findings);
    deliver_json(checked, findings, (is_stream ? json : numbered_report_path(json, is_first, number)).c_str(), options);
  });
  if (!written) host::write_line(options.errors.descriptor(), {"no report was written for the signal: out of memory"});
  return true;
}

TENURE_DETAIL_PER_MODULE inline std::uint64_t reports_written = 0;
TENURE_DETAIL_PER_MODULE inline int report_thread = 0;

TENURE_DETAIL_PER_MODULE inline void* answer_report_signals(void* /*unused*/) {
  become_background(reporting_thread);
  store_release(report_thread, thread_id());
  registry& state = *the_registry();
  for (program_threads program; request_signal::one.is_answered_here() && !program.have_ended();) {
    if (!request_signal::one.wait()) continue;
    if (write_numbered_report(state, reports_written + 1)) ++reports_written;
    request_signal::one.answered();
  }
  request_signal::one.stop_answering();
  return nullptr;
}

inline void say_signal_is_unused(const registry& state, const char* cause) noexcept {
  host::write_line(state.options.errors.descriptor(), {"report_signal has no effect: ", cause});
}

TENURE_DETAIL_PER_MODULE inline void start_report_thread() noexcept {
  const errno_keeper keep_errno;
  const internal_scope internal;
  store_release(report_thread, 0);
  const int error = request_signal::one.start_thread(answer_report_signals);
  // The other programs of a run have not asked for it.
  if (error != 0 && the_registry()->json_of_run == nullptr) say_signal_is_unused(*the_registry(), std::strerror(error));
}

/// A report that was asked for just before the program ends is still written.
TENURE_DETAIL_PER_MODULE inline void finish_asked_reports() noexcept {
  const std::uint64_t deadline = milliseconds_now() + the_registry()->options.write_timeout;
  while (request_signal::one.is_answered_here() && request_signal::one.has_open_request() &&
         milliseconds_now() < deadline) {
    sleep_microseconds(1000);
  }
}

TENURE_DETAIL_PER_MODULE inline void start_reports_on_signal() noexcept {
  registry* const state = the_registry();
  const unsigned number = state != nullptr ? state->options.report_signal : 0;
  if (number == 0) return;
  const errno_keeper keep_errno;
  if (!state->stacks.modules().is_permanent(address_of(&request_signal::one)))
    return say_signal_is_unused(*state, "<tenure/process.hpp> is in a library that can be unloaded");
  // Every module that tracks the process comes here, and the first one answers for all.
  if (exchange_atomically(state->has_signal_reporter, true)) return;
  if (number == (state->options.stop_signal != 0 ? state->options.stop_signal : unsigned{SIGURG}))
    return say_signal_is_unused(*state, "that signal is also stop_signal");
  if (const int error = request_signal::one.take(static_cast<int>(number)))
    return say_signal_is_unused(*state, std::strerror(error));
  start_report_thread();
  if (state->preloaded) request_signal::one.let_in();
  const internal_scope internal;
  on_fork_in_child([] {
    reports_written = 0;
    request_signal::one.forget_requests();
    start_report_thread();
  });
  std::atexit(finish_asked_reports);
}

/// The kernel lets only a process with one thread enter some namespaces.
inline long without_report_thread(hooked_call& call, const origin&, const any_arguments& with) {
  if (!request_signal::one.is_answered_here()) return forward(call, with);
  finish_asked_reports();
  for (unsigned round = 0; load_acquire(report_thread) == 0;) back_off(round);
  request_signal::one.end_thread();
  while (thread_is_alive(report_thread)) sleep_microseconds(200);
  const long result = forward(call, with);
  const errno_keeper keep_errno;
  start_report_thread();
  return result;
}

#if !TENURE_DETAIL_UNSUPPORTED_SANITIZER
TENURE_DETAIL_YIELDING_HOOK(unshare, without_report_thread)
TENURE_DETAIL_YIELDING_HOOK(setns, without_report_thread)
#endif

TENURE_DETAIL_PER_MODULE inline const at_start_up reports_on_signal{start_reports_on_signal};

TENURE_DETAIL_CLOSE
