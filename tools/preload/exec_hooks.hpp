// Takes the library along into each program that the run checks, whatever environment that program is given. These
// hooks run in children of vfork: they use only stacks, and change no variable of the process.
#pragma once

#include <alloca.h>
#include <spawn.h>

#include <cstdarg>

#include "membership.hpp"

namespace tenure::tool {

/// Where an exec call finds its program.
struct program_place {
  const char* name;
  bool searches_path = false;
  int folder = AT_FDCWD;  ///< With an empty name, the file itself.

  /// False if there is no such program, or no telling without /proc.
  bool find(path_text& path) const noexcept {
    if (!detail::is_readable(detail::address_of(name))) return false;
    if (searches_path && !detail::contains(name, "/")) return search_path(name, path);
    if (folder != AT_FDCWD && name[0] != '/') {
      path.add({"/proc/self/fd/"});
      path.add(static_cast<unsigned>(folder));
      path.add({name[0] != '\0' ? "/" : ""});
    }
    path.add({name});
    return can_execute(path.data);
  }
};

/// `tenure run` inside a run starts a run of its own.
inline bool is_for_another_run(char* const* environment) noexcept {
  const auto differs = [&](const char* name, std::string_view own) {
    const std::string_view value = value_of(environment, name);
    return !value.empty() && value != own;
  };
  return differs(process_variable, this_run.variables.process) || differs(ledger_variable, this_run.variables.ledger);
}

/// It needs more stack than a fibre may have. `shown` becomes the name for the ledger.
inline obstacle examine(const program_place& place, ledger::entry& shown, bool is_checked) noexcept {
  path_text path;
  if (!place.find(path)) return obstacle::none;
  shown.describe(0, path.data);
  obstacle found = find_obstacle(path, false);
  if (found == obstacle::no_interpreter) return obstacle::none;  // The call will fail.
  if (access(this_run.variables.library.data(), R_OK) != 0) found = obstacle::library_out_of_reach;
  if (!loads_library(found) && is_checked && !this_run.checks_children()) {
    detail::host::write_line(detail::current_settings().errors.descriptor(),
                             {"leaks are not checked in ", path.data, ": it ", words_for(found)});
  }
  return found;
}

/// A stop signal that is waiting for its check would be forgotten by exec, so none may wait while one lives.
class exec_under_way {
 public:
  exec_under_way(detail::registry& state, bool spawns) noexcept {
    if (spawns || (detail::load_acquire(*state.clock) != 0 && state.process != detail::process_id())) return;
    if (state.succession != nullptr) state.succession->execs(state);
    detail::finish_asked_reports();
    detail::store_release(*(process_ = &state.process_in_exec), detail::process_id());
    detail::yield_to_stop_signal(state);
  }
  exec_under_way(const exec_under_way&) = delete;
  exec_under_way& operator=(const exec_under_way&) = delete;
  ~exec_under_way() {
    if (process_ != nullptr) detail::store_release(*process_, 0);
  }

 private:
  int* process_ = nullptr;
};

/// For a program that is not checked, but answers the signal for a report.
template <class Start>
int start_bystander(detail::registry& state, const program_place& place, char* const* given, Start start) {
  run_variables variables = this_run.variables;
  variables.ledger = {};
  ledger::entry unused{};
  obstacle found = obstacle::none;
  detail::on_spare_stack(state.spare_stack, [&] { found = examine(place, unused, false); });
  void* const room = alloca(program_environment::room_for(given, variables));
  return start(program_environment(room, given, variables, found, "").get());
}

/// Calls `start(environment)`, which returns 0 only if it has spawned a process, and does not return from an exec.
template <class Start>
int start_program(const program_place& place, char* const* given, bool spawns, Start start) {
  const membership& run = this_run;
  detail::registry* const state = run.has_joined() ? detail::the_registry() : nullptr;
  if (state == nullptr || is_for_another_run(given)) return start(given);
  const exec_under_way under_way(*state, spawns);
  // The signal is fatal to the next program until the library has started in it.
  const detail::signals_held_back unanswerable(detail::signal_bit(static_cast<int>(state->options.report_signal)));
  if (!run.checks_children() && (spawns || membership::is_left_out()))
    return state->options.report_signal != 0 ? start_bystander(*state, place, given, start) : start(given);
  ledger::entry next{};
  obstacle found = obstacle::none;
  detail::on_spare_stack(state->spare_stack, [&] {
    found = examine(place, next, true);
    if (spawns || state->process != detail::process_id()) return;
    state->misuses.for_each([&](detail::misuse_log::entry& each) {
      if (each.event.epoch >= state->first_epoch) detail::handle_misuse(*state, each);
    });
  });
  const bool loads = loads_library(found);
  const ledger::stage stage = loads ? ledger::awaited : ledger::unchecked;
  const int process = spawns ? 0 : detail::process_id();
  const bool goes_on = !spawns && !membership::is_forked();

  // What has failed so far would be forgotten with this program.
  const bool has_failed = process == state->process && detail::load_relaxed(state->failures_delivered) != 0;
  if (has_failed && run.book != nullptr) {
    enter_failure();
    note_failed_child();
  }
  ledger::entry* entry = goes_on ? run.entry : nullptr;
  const bool is_own_entry = entry != nullptr;
  if (is_own_entry) {
    entry->describe(process, next.name);
    entry->set(stage);
  } else if (run.book != nullptr) {
    entry = run.book->add(stage, process, next.name);
  }
  detail::bounded_text<16> number;
  if (loads && entry != nullptr) number.add(static_cast<unsigned>(entry - run.book->entries));
  if (loads && entry == nullptr && goes_on && run.is_first) number.add(0U);
  if (has_failed && run.book == nullptr) number.add({failed_entry});

  run_variables variables = run.variables;
  detail::bounded_text<16> checked;  // A daemon is another process than the one that was started.
  checked.add(static_cast<unsigned>(process));
  if (!run.checks_children()) variables.process = checked.data;
  void* const room = alloca(program_environment::room_for(given, variables));
  const int result = start(program_environment(room, given, variables, found, number.data).get());
  if (is_own_entry) {
    entry->describe(process, run.name);
    entry->set(ledger::running);
  } else if (entry != nullptr && result != 0) {
    entry->set(ledger::unused);
  }
  return result;
}

using word_list = char* const*;

template <class... Arguments>
int call_real(detail::hooked_call& call, Arguments... arguments) {
  const auto real = reinterpret_cast<int (*)(Arguments...)>(call.find());
  return real != nullptr ? real(arguments...) : detail::refuse(ENOSYS, -1);
}

static int execute(const char* name, bool searches_path, word_list words, word_list given) {
  TENURE_DETAIL_FORWARDED static detail::hooked_call by_path{"execve"}, by_name{"execvpe"};
  return start_program({name, searches_path}, given, false, [&](word_list environment) {
    return call_real(searches_path ? by_name : by_path, name, words, environment);
  });
}

/// For execl and its like, whose `rest` ends in a null, and then an environment if the call `takes_environment`.
static int execute_listed(const char* name, bool searches_path, bool takes_environment, char* first, va_list rest) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, char*)) ++count;
  va_end(counted);
  auto** const words = static_cast<char**>(alloca(count * sizeof(char*)));
  for (std::size_t at = 0; at < count; ++at) words[at] = at == 0 ? first : va_arg(rest, char*);
  return execute(name, searches_path, words, takes_environment ? va_arg(rest, word_list) : environ);
}

#define TENURE_LISTED_EXEC_HOOK(hook, searches_path, takes_environment)                     \
  TENURE_DETAIL_DEFINE_HOOK(int, hook, const char* name, char* first, ...) {                \
    va_list rest;                                                                           \
    va_start(rest, first);                                                                  \
    const int result = execute_listed(name, searches_path, takes_environment, first, rest); \
    va_end(rest);                                                                           \
    return result;                                                                          \
  }
TENURE_LISTED_EXEC_HOOK(execl, false, false)
TENURE_LISTED_EXEC_HOOK(execlp, true, false)
TENURE_LISTED_EXEC_HOOK(execle, false, true)

TENURE_DETAIL_DEFINE_HOOK(int, execv, const char* name, word_list words) {
  return execute(name, false, words, environ);
}
TENURE_DETAIL_DEFINE_HOOK(int, execvp, const char* name, word_list words) {
  return execute(name, true, words, environ);
}
TENURE_DETAIL_DEFINE_HOOK(int, execve, const char* name, word_list words, word_list given) {
  return execute(name, false, words, given);
}
TENURE_DETAIL_DEFINE_HOOK(int, execvpe, const char* name, word_list words, word_list given) {
  return execute(name, true, words, given);
}

TENURE_DETAIL_DEFINE_HOOK(int, fexecve, int file, word_list words, word_list given) {
  TENURE_DETAIL_FORWARDED static detail::hooked_call call{"fexecve"};
  return start_program({"", false, file}, given, false,
                       [&](word_list environment) { return call_real(call, file, words, environment); });
}

TENURE_DETAIL_DEFINE_HOOK(int, execveat, int folder, const char* name, word_list words, word_list given, int flags) {
  TENURE_DETAIL_FORWARDED static detail::hooked_call call{"execveat"};
  return start_program({name, false, folder}, given, false,
                       [&](word_list environment) { return call_real(call, folder, name, words, environment, flags); });
}

template <class... Arguments>
int spawn(detail::hooked_call& call, const detail::origin& from, Arguments... arguments) {
  return static_cast<int>(detail::spawns_child(call, from, {{detail::kernel_argument(arguments)...}}));
}

#define TENURE_SPAWN_HOOK(hook, searches_path)                                                                    \
  TENURE_DETAIL_DEFINE_HOOK(int, hook, pid_t* child, const char* name, const posix_spawn_file_actions_t* actions, \
                            const posix_spawnattr_t* attributes, word_list words, word_list given) {              \
    TENURE_DETAIL_FORWARDED static detail::hooked_call call{#hook};                                               \
    const detail::origin from = TENURE_DETAIL_CALLER();                                                           \
    return start_program({name, searches_path}, given, true, [&](word_list environment) {                         \
      return spawn(call, from, child, name, actions, attributes, words, environment);                             \
    });                                                                                                           \
  }
TENURE_SPAWN_HOOK(posix_spawn, false)
TENURE_SPAWN_HOOK(posix_spawnp, true)

}  // namespace tenure::tool
