// This process's part in a run: what it learns as it starts, and what it tells the command as it ends.
#pragma once

#include <tenure/process.hpp>

#include "environment.hpp"
#include "ledger.hpp"

namespace tenure::tool {

struct membership {
  run_variables variables;  ///< Empty if the library was not preloaded by `tenure run`.
  ledger* book = nullptr;   ///< Null if the command does not wait, has ended or is out of reach.
  ledger::entry* entry = nullptr;
  int process = 0;        ///< The one that started this program, and took the entry. A forked child owes no check.
  bool is_first = false;  ///< That process is the one that the command started.
  bool links_tenure = false;
  int entered_as_failed = 0;  ///< A process whose failure is in the ledger already.
  char name[sizeof ledger::entry::name] = {};

  [[nodiscard]] bool has_joined() const noexcept { return process != 0; }
  [[nodiscard]] bool checks_children() const noexcept { return variables.covers_children(); }
  /// A daemon, which has taken its parent's place, is not.
  [[nodiscard]] static bool is_forked() noexcept {
    const detail::registry& state = *detail::the_registry();
    return state.forked || state.process != detail::process_id();
  }
  [[nodiscard]] static bool is_left_out() noexcept { return detail::the_registry()->leaves_out_this_process(); }
};

inline membership this_run;

/// Whether the process would have failed with no library preloaded, as far as can be told from outside its report.
inline bool fails_by_itself(detail::registry& state) noexcept {
  if (!this_run.links_tenure) return false;
  return state.hook_code.begin != detail::own_hook_code().begin || state.failures_delivered != 0 ||
         state.cohorts.count({state.first_epoch, 0}).count[detail::record_tally] != 0;
}

/// True if no other child has failed before.
inline bool note_failed_child() noexcept {
  return this_run.book != nullptr && detail::replace_if(this_run.book->first_failed_child, 0, detail::process_id());
}

/// A file that all processes share is left to the first process. One failing child's report goes to the command.
inline void divert_child_report(detail::settings& options, bool is_wanted) noexcept {
  struct stat file {};
  if (options.json[0] == '\0' || detail::contains(options.json, "%p") ||
      detail::host::descriptor_named(options.json) >= 0 || (stat(options.json, &file) == 0 && !S_ISREG(file.st_mode))) {
    return;
  }
  const std::string_view path = this_run.variables.ledger, name = ledger::child_report_name;
  const std::size_t size = path.substr(0, path.rfind('/')).copy(options.json, sizeof options.json - name.size() - 1);
  options.json[size] = '\0';
  if (is_wanted && access(options.json, W_OK) == 0) {
    name.copy(options.json + size, name.size());
    options.json[size + name.size()] = '\0';
  } else {
    options.json[0] = '\0';
  }
}

inline void enter_stage(ledger::stage stage) noexcept {
  if (!membership::is_forked() && this_run.entry != nullptr) return std::exchange(this_run.entry, nullptr)->set(stage);
  if (stage != ledger::unused) this_run.book->add(stage, detail::process_id(), this_run.name);
}

inline void enter_failure() noexcept {
  const int process = detail::process_id();
  if (std::exchange(this_run.entered_as_failed, process) != process)
    this_run.book->add(ledger::failed, process, this_run.name);
}

/// The first process answers for itself, by its status.
inline void tell_of_failure() {
  if (this_run.book != nullptr && this_run.checks_children() && (!this_run.is_first || membership::is_forked()))
    enter_failure();
}

inline bool tell_command(detail::registry& state, verdict last) {
  const detail::errno_keeper keep_errno;
  if (membership::is_left_out()) {
    divert_child_report(state.options, false);
    return false;
  }
  const bool has_failed = last == verdict::failed;
  const bool needs_no_entry = last == verdict::clean || this_run.entered_as_failed == detail::process_id();
  if (this_run.book != nullptr)
    enter_stage(needs_no_entry ? ledger::unused : has_failed ? ledger::failed : ledger::unchecked);
  if (this_run.is_first && !membership::is_forked()) return false;
  const bool is_first_failure = has_failed && note_failed_child();
  if (!this_run.checks_children()) return false;
  divert_child_report(state.options, is_first_failure);
  return last != verdict::failed || !fails_by_itself(state);
}

/// Programs such as PostgreSQL write over their first environment.
inline std::string_view lasting_copy(detail::registry& state, std::string_view text) noexcept {
  char* const copy = text.empty() ? nullptr : static_cast<char*>(state.memory.allocate(text.size() + 1));
  return copy != nullptr ? std::string_view(copy, text.copy(copy, text.size())) : "";
}

inline void open_entry(membership& run) noexcept {
  std::uint64_t place = 0;
  const bool is_awaited = detail::read_number(value_of(environ, entry_variable), place) && place < ledger::capacity;
  run.is_first = is_awaited && place == 0;
  run.book = ledger::map(run.variables.ledger.data());
  if (run.book == nullptr) return;
  ledger::entry& awaited = run.book->entries[is_awaited ? place : 0];
  // A program that could not load the library hands its number on to its children.
  const bool is_own = is_awaited && (awaited.process == 0 || awaited.process == run.process);
  if (is_own && awaited.change(ledger::awaited, ledger::running)) {
    run.entry = &awaited;
    awaited.describe(run.process, run.name);
  } else {
    run.is_first = false;
    run.entry = run.book->add(ledger::running, run.process, run.name);
  }
}

__attribute__((constructor(101))) static void join_run() {
  const detail::errno_keeper keep_errno;
  detail::registry* const state = detail::the_registry();
  const auto variable = [&](const char* name) { return lasting_copy(*state, value_of(environ, name)); };
  Dl_info library{};
  if (state == nullptr || getauxval(AT_SECURE) != 0 || dladdr(&this_run, &library) == 0) return;
  membership& run = this_run;
  run.variables = {library.dli_fname, variable("TENURE_OPTIONS"), variable(process_variable),
                   variable(ledger_variable)};
  if (run.variables.process.empty() && run.variables.ledger.empty()) return;
  run.process = detail::process_id();
  run.links_tenure = detail::program_uses_tenure();
  detail::base_name(program_invocation_name).copy(run.name, sizeof run.name - 1);
  if (!run.variables.ledger.empty() && !membership::is_left_out()) open_entry(run);
  if (!run.variables.ledger.empty()) state->tell_run = tell_command;
  state->tell_run_of_failure = tell_of_failure;
  if (value_of(environ, entry_variable) == failed_entry) ++state->failures_delivered;
  remove_variable(environ, entry_variable);
  if (run.checks_children()) {
    if (!run.is_first) state->json_of_run = state->intern(state->options.json);
    return;
  }
  remove_variable(environ, ledger_variable);
  if (state->options.report_signal == 0) remove_library(environ, run.variables);
}

}  // namespace tenure::tool
