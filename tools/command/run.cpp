#include "run.hpp"

#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <tenure/detail/os/files.hpp>
#include <tenure/detail/symbols/symbol_table.hpp>

#include "../explain/explain.hpp"
#include "../preload/environment.hpp"
#include "../preload/testimony.hpp"
#include "child.hpp"
#include "failure.hpp"
#include "files.hpp"
#include "outcome.hpp"
#include "run_reports.hpp"
#include "run_settings.hpp"
#include "traceable.hpp"

namespace tenure::tool {
namespace {

namespace fs = std::filesystem;

/// The name that the command was started by needs no /proc, and is right even when the loader was run by hand.
fs::path own_path() {
  std::error_code error;
  const fs::path started = fs::canonical(detail::pointer_to<char>(getauxval(AT_EXECFN)), error);
  return error ? fs::read_symlink("/proc/self/exe", error) : started;
}

std::string find_library(const char* name) {
  const fs::path folder = own_path().parent_path();
  const fs::path installed = (folder / TENURE_PRELOAD_FOLDER / name).lexically_normal();
  for (std::string path : {folder / name, installed}) {
    if (folder.empty() || access(path.c_str(), R_OK) != 0) continue;
    // The loader splits LD_PRELOAD at spaces and colons, and LD_LIBRARY_PATH at colons and semicolons.
    if (path.find_first_of(detail::contains(path, " ") ? ":;" : ":") == std::string::npos) return path;
    throw failure("the loader cannot preload " + path + ": move it to a path with no ':' or ';'", cannot_trace);
  }
  throw failure("cannot find its library: it is neither beside the command nor at " + installed.string(), cannot_trace);
}

bool links_whole_process(const std::string& path) {
  const detail::symbol_table table(path);
  return std::any_of(table.symbols().begin(), table.symbols().end(), [](const detail::symbol_table::symbol& each) {
    return detail::starts_with(each.name, "_ZN6tenure") && detail::contains(each.name, "whole_process_checks");
  });
}

struct launch {
  run_request request;
  run_settings settings;
  found_program program;
  std::string library;
  bool checks_itself;  // The library makes no check, and keeps no ledger.
};

/// `folder` is null unless the command waits. `task` is for the witness, if there is to be one.
[[noreturn]] void become(launch& plan, const run_folder* folder, const std::string& task = "") {
  const detail::settings& settings = *plan.settings.values;
  // The signal is fatal to the program until the library has started in it.
  const detail::signals_held_back unanswerable(detail::signal_bit(static_cast<int>(settings.report_signal)));
  if (!task.empty()) setenv(testimony::variable, (std::to_string(getpid()) + ':' + task).c_str(), 1);
  void_report(settings, plan.program.path, getpid());
  const bool loads = loads_library(plan.program.obstacle);
  if (folder != nullptr && !plan.checks_itself) {
    folder->book().program().describe(getpid(), plan.program.path);
    folder->book().program().set(loads ? ledger::awaited : ledger::unchecked);
  }
  // Without the variable, each process voids the report at its path as it starts. That is wrong for a shared file.
  const char* const every_process = detail::contains(settings.json, "%p") ? "" : "0";
  const std::string process = settings.children ? every_process : std::to_string(getpid());
  const std::string book = folder != nullptr ? folder->file(ledger::file_name) : "";
  const run_variables variables{plan.library, plan.settings.text, process, book};
  unsetenv("TENURE_OPTIONS");
  setenv("G_SLICE", "always-malloc", 0);  // Before 2.76, GLib would hide leaks in its own allocator.
  std::vector<char> room(program_environment::room_for(environ, variables));
  const program_environment environment(room.data(), environ, variables, plan.program.obstacle,
                                        folder != nullptr && loads ? "0" : "");
  std::vector<char*> words;
  words.reserve(plan.request.command.size() + 1);
  for (std::string& each : plan.request.command) words.push_back(each.data());
  words.push_back(nullptr);

  execvpe(plan.program.path.c_str(), words.data(), environment.get());
  warn(with_cause("cannot run " + plan.program.path));
  _exit(cannot_execute);
}

/// A later run must leave the first one's results as they are, and has no use for lines.
[[noreturn]] void become_rerun(launch& plan, const std::string& task) {
  plan.request.settings.emplace_back("json=:log_path=:record=:save_baseline=:children=0:symbolizer=none");
  plan.settings = settings_for(plan.request);
  become(plan, nullptr, task);
}

/// Returns the status of the whole run, as waitpid would give it.
int run_and_wait(launch& plan) {
  const run_folder folder(plan.settings.values->children);
  // The command adds to the JSON, so a stream gets it only at the end.
  const std::string given_json = plan.settings.values->json;
  const bool holds_json_back = plan.request.explain && !given_json.empty() && detail::host::is_special(given_json);
  if (holds_json_back || (!plan.request.html.empty() && given_json.empty()))
    plan.request.settings.push_back(setting("json", folder.file("/report.json")));
  if (!plan.request.html.empty() && plan.settings.values->record[0] == '\0')
    plan.request.record = folder.file("/heap.jsonl");
  plan.settings = settings_for(plan.request);
  const detail::settings& settings = *plan.settings.values;
  std::set<int> streams{detail::host::descriptor_named(plan.request.html)};
  const std::string testimony_path = plan.request.explain ? folder.file("/testimony") : "";
  std::optional<explaining::replayed_input> input;
  if (plan.request.explain) {
    streams.insert({detail::host::descriptor_named(given_json), detail::host::descriptor_named(settings.log_path)});
    write_output(testimony_path, "");
    input.emplace();
  }
  const auto began = std::chrono::steady_clock::now();
  const ended_child child = run_child([&] { become(plan, &folder, testimony_path); }, streams);
  std::vector<report> explained;
  if (input) {
    explained = explaining::explain({testimony_path, settings.third_party, child.status != 0,
                                     std::chrono::steady_clock::now() - began, *input, streams,
                                     [&](const std::string& task) { become_rerun(plan, task); }});
    print_explained(explained, settings);
  }
  run_outcome outcome = folder.outcome();
  const bool check_is_wanted = settings.checks_at_exit() && (settings.detect_leaks || settings.strict);
  if (!check_is_wanted) outcome.gaps.clear();

  const bool gaps_fail = settings.strict && !outcome.gaps.empty();
  if (input && explained.empty() && (outcome.program_failed || !outcome.failures.empty()))
    warn(WIFSIGNALED(child.status) ? "not explained: a signal stopped the program"
         : outcome.program_failed  ? "not explained: the program could not save what its check saw"
                                   : "not explained: children are not followed");
  if (!outcome.failures.empty()) warn(outcome.failures);
  if (!outcome.gaps.empty()) warn(outcome.gaps + (gaps_fail ? "; that fails under --strict" : ""));
  const bool written =
      conclude_reports({settings, folder, outcome, plan.program.path, child.pid, explained}, plan.request.html);
  if (holds_json_back) detail::host::replace_content(given_json, content_of(settings.json), settings.write_timeout);
  if (child.status != 0) return child.status;
  const bool fails = gaps_fail || outcome.program_failed || !outcome.failures.empty();
  if (fails && settings.exitcode != 0) return W_EXITCODE(static_cast<int>(settings.exitcode), 0);
  return W_EXITCODE(written ? 0 : cannot_trace, 0);
}

}  // namespace

int run(run_request request) {
  if (request.command.empty())
    throw failure("no program to run: write `tenure run [OPTIONS] -- PROGRAM`", cannot_trace);
  run_settings settings = settings_for(request);
  void_older_results(*settings.values, request.html, request.command.front());

  found_program program = find_program(request.command.front());
  check_settings(request, settings, program.path);
  const bool children = settings.values->children;
  // A program with a sanitizer may link tenure::process. It starts with no hooks in front of a static runtime.
  const bool needs_only_witness =
      request.explain && program.obstacle == obstacle::static_sanitizer && links_whole_process(program.path);
  if (needs_only_witness || (request.explain && program.obstacle == obstacle::shared_sanitizer))
    program = {program.path, obstacle::shared_sanitizer, ""};
  if (!program.complaint.empty()) {
    if (!children) throw failure(program.complaint, cannot_trace);
    warn(program.complaint + (hands_library_on(program.obstacle) ? "; only its children are checked" : ""));
  }
  const bool waits = children || settings.values->strict || request.explain || !request.html.empty();
  launch plan{std::move(request), std::move(settings), std::move(program),
              find_library(needs_only_witness ? TENURE_WITNESS_NAME : TENURE_PRELOAD_NAME), needs_only_witness};
  if (!waits) become(plan, nullptr);
  return end_like(run_and_wait(plan));
}

}  // namespace tenure::tool
