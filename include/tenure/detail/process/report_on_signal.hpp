// Makes the `report_signal` setting work: each signal writes all that is live to a numbered file.
#pragma once

#include <tenure/detail/check/inventory.hpp>
#include <tenure/detail/process/request_signal.hpp>
#include <tenure/detail/registry/program_threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// "heap.json" gives "heap.1.json". A forked child puts its id before the number, unless the pattern has it.
inline std::string numbered_report_path(std::string_view pattern, bool forked, std::uint64_t number) {
  if (pattern.empty()) pattern = "tenure-%p.json";
  const std::size_t name_size = base_name(pattern).size(), dot = base_name(pattern).rfind('.');
  const std::size_t end = dot == not_found || dot == 0 ? pattern.size() : pattern.size() - name_size + dot;
  return join({pattern.substr(0, end), forked && !contains(pattern, "%p") ? ".%p." : ".", decimal(number),
               pattern.substr(end)});
}

inline void write_numbered_report(registry& state, std::uint64_t number) {
  const report listed = counted_check(check_kind::snapshot, [&](registry&, report& result) {
    inventory counted;
    counted.count();
    result.rss_before = result.rss_after = memory_in_use().resident;
    list_sites(state, counted, result);
  });
  const settings& options = state.options;
  const bool written = as_internal_work([&] {
    const bool is_stream = options.json[0] != '\0' && host::is_special(options.json);
    const std::string path = is_stream ? options.json : numbered_report_path(options.json, state.forked, number);
    finding_list findings(listed.findings);
    deliver_json(listed, findings, path.c_str(), options);
  });
  if (!written) host::write_line(options.errors.descriptor(), {"no report was written for the signal: out of memory"});
}

TENURE_DETAIL_PER_MODULE inline int process_with_report_thread = 0;

TENURE_DETAIL_PER_MODULE inline void* answer_report_signals(void* /*unused*/) {
  const internal_scope internal;
  registry& state = *the_registry();
  if (thread_state* own = this_thread_state()) own->background = true;
  program_threads program;
  for (std::uint64_t number = 0; !program.have_ended();) {
    if (!request_signal::one.wait()) continue;
    write_numbered_report(state, ++number);
    request_signal::one.answered();
  }
  store_release(process_with_report_thread, 0);
  return nullptr;
}

inline void say_signal_is_unused(const registry& state, const char* cause) noexcept {
  host::write_line(state.options.errors.descriptor(), {"report_signal has no effect: ", cause});
}

TENURE_DETAIL_PER_MODULE inline void start_report_thread() noexcept {
  const errno_keeper keep_errno;
  const registry& state = *the_registry();
  if (state.leaves_out_this_process()) return;
  const internal_scope internal;
  const int error = request_signal::one.start_thread(answer_report_signals);
  if (error != 0) return say_signal_is_unused(state, std::strerror(error));
  store_release(process_with_report_thread, process_id());
}

/// A report that was asked for just before the program ends is still written.
TENURE_DETAIL_PER_MODULE inline void finish_asked_reports() noexcept {
  const std::uint64_t deadline = milliseconds_now() + the_registry()->options.write_timeout;
  while (load_acquire(process_with_report_thread) == process_id() && request_signal::one.has_open_request() &&
         milliseconds_now() < deadline) {
    sleep_microseconds(1000);
  }
}

TENURE_DETAIL_PER_MODULE inline void start_reports_on_signal() noexcept {
  registry* const state = the_registry();
  if (state == nullptr || state->options.report_signal == 0) return;
  if (state->leaves_out_this_process()) return;
  const errno_keeper keep_errno;

  if (!state->stacks.modules().is_permanent(address_of(&request_signal::one)))
    return say_signal_is_unused(*state, "<tenure/process.hpp> is in a library that can be unloaded");
  // Every module that tracks the process comes here, and the first one answers for all.
  const unsigned number = exchange_atomically(state->options.report_signal, 0U);
  if (number == (state->options.stop_signal != 0 ? state->options.stop_signal : unsigned{SIGURG}))
    return say_signal_is_unused(*state, "that signal is also stop_signal");
  if (const int error = request_signal::one.take(static_cast<int>(number)))
    return say_signal_is_unused(*state, std::strerror(error));
  start_report_thread();
  const internal_scope internal;
  on_fork_in_child(start_report_thread);
  std::atexit(finish_asked_reports);
}

TENURE_DETAIL_PER_MODULE inline const at_start_up reports_on_signal{start_reports_on_signal};

TENURE_DETAIL_CLOSE
