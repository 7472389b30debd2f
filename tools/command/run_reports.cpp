#include "run_reports.hpp"

#include <filesystem>
#include <tenure/detail/os/files.hpp>
#include <tenure/detail/report/deliver.hpp>

#include "convert.hpp"
#include "failure.hpp"
#include "files.hpp"
#include "recording.hpp"

namespace tenure::tool {
namespace {

namespace fs = std::filesystem;

std::string path_for(int process, std::string pattern) {
  detail::replace_all(pattern, "%p", std::to_string(process));
  return pattern;
}

report unchecked_report(const std::string& program, int process) {
  report result;
  result.check = "exit";
  result.process = static_cast<std::uint64_t>(process);
  result.program = program;
  result.gaps.emplace_back("the program ended without a check, or has not ended yet");
  return result;
}

bool is_baseline(const detail::settings& settings, const std::string& path) {
  std::error_code missing;
  return fs::equivalent(path, settings.baseline, missing) || fs::equivalent(path, settings.save_baseline, missing);
}

/// The first character tells a result from the program itself, whose name may have been taken for the option's value.
bool can_be_replaced(const std::string& path, char first) {
  return !detail::host::is_special(path) && access(path.c_str(), W_OK) == 0 &&
         detail::host::file(path, O_RDONLY).read(0, 1) == std::string(1, first);
}

void save(const detail::settings& settings, const std::string& path, const report& result) {
  const std::string text = detail::as_json(result);
  // The file may be writable where its folder is not.
  if (!detail::host::replace_content(path, text, settings.write_timeout)) write_output(path, text);
}

/// What `process` wrote, if anything. A file of an earlier run is not taken for this one's.
document written_by(int process, const std::string& pattern) {
  const std::string path = path_for(process, pattern);
  if (detail::host::is_special(path) || !fs::is_regular_file(path) || fs::is_empty(path)) return {};
  document found = load(path, max_page_frames);
  const std::uint64_t writer = found.report ? found.report->process : found.recording->header.process;
  return writer == static_cast<std::uint64_t>(process) ? std::move(found) : document{};
}

bool has_explanation(const finding& found) { return !found.explanation.empty(); }

/// A test's failure is in no report at exit, so it is added.
void add_explanations(report& result, const std::vector<report>& explained) {
  const std::size_t own = result.findings.size();
  for (const report& check : explained) {
    for (const finding& found : check.findings) {
      if (!has_explanation(found)) continue;
      const auto end = result.findings.begin() + static_cast<std::ptrdiff_t>(own);
      const auto same = std::find_if(result.findings.begin(), end, [&](const finding& each) {
        return !has_explanation(each) && detail::appearance_of(each) == detail::appearance_of(found);
      });
      if (same != end) {
        *same = found;
      } else {
        result.findings.push_back(found);
      }
    }
  }
}

/// The program's report, or a failing child's if only that has failed, with what the ledger knows of the others.
report report_of_run(const ended_run& run, const std::optional<report>& own) {
  report result = own.value_or(unchecked_report(run.program, run.process));
  add_explanations(result, run.explained);
  if (run.outcome.first_failed_child != 0 && !run.outcome.program_failed) {
    const bool has_own_file = detail::contains(run.settings.json, "%p");
    const std::string path = has_own_file ? run.settings.json : run.folder.file(ledger::child_report_name);
    result = written_by(run.outcome.first_failed_child, path).report.value_or(result);
  }
  if (!run.outcome.failures.empty()) result.errors.push_back(run.outcome.failures);
  if (!run.outcome.gaps.empty() && (run.settings.children || result.clean())) result.gaps.push_back(run.outcome.gaps);
  return result;
}

}  // namespace

void void_report(const detail::settings& settings, const std::string& program, int process) {
  const std::string path = path_for(process, settings.json);
  if (path.empty() || detail::host::is_special(path) || is_baseline(settings, path)) return;
  try {
    save(settings, path, unchecked_report(program, process));
  } catch (const failure&) {
    // The program may yet make the folder. If it does not, the library says so.
  }
}

void void_older_results(const detail::settings& settings, const std::string& page, const std::string& program) {
  if (can_be_replaced(settings.json, '{')) void_report(settings, program, 0);
  if (can_be_replaced(page, '<')) write_page({unchecked_report(program, 0), {}}, page, false);
}

void print_explained(const std::vector<report>& explained, const detail::settings& settings) {
  for (const report& each : explained) {
    const bool is_at_exit = detail::kind_of(each) == detail::check_kind::exit;
    if (!is_at_exit && std::none_of(each.findings.begin(), each.findings.end(), has_explanation)) continue;
    detail::deliver_text(each, settings);
  }
}

bool conclude_reports(const ended_run& run, const std::string& page) try {
  const std::string path = run.settings.json;
  const bool is_per_process = detail::contains(path, "%p");
  const bool has_news = !run.outcome.failures.empty() || !run.outcome.gaps.empty();
  const bool rewrites =
      ((has_news && !is_per_process) || !run.explained.empty()) && !path.empty() && !detail::host::is_special(path);
  if (!rewrites && page.empty()) return true;

  const std::optional<report> own = written_by(run.process, path).report;
  const report whole = report_of_run(run, own);
  if (rewrites && (own || !is_baseline(run.settings, path))) save(run.settings, path_for(run.process, path), whole);
  if (page.empty()) return true;
  if (whole.findings.empty() && (run.outcome.program_unchecked || !own))
    warn("the page has no findings, since the program left no report of a complete check");
  write_page({whole, written_by(run.process, run.settings.record).recording}, page, true);
  return true;
} catch (const std::exception& error) {
  warn(error.what());
  return false;
}

}  // namespace tenure::tool
