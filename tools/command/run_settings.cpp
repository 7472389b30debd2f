#include "run_settings.hpp"

#include <filesystem>
#include <tenure/detail/settings/parse.hpp>
#include <tenure/detail/suppress/baseline.hpp>

#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

namespace fs = std::filesystem;

// The program may change its folder and then exec.
std::string whole(const std::string& path) { return path.empty() ? path : fs::absolute(path).string(); }

std::string channel(const std::string& given) {
  if (detail::starts_with(given, "fd:")) return given;
  return detail::starts_with(given, "unix:") ? "unix:" + whole(given.substr(5)) : whole(given);
}

bool is_stream(const std::string& log_path) { return log_path == "stderr" || log_path == "stdout"; }

void need_readable(const std::string& path) {
  if (!path.empty() && access(path.c_str(), R_OK) != 0) throw failure(with_cause("cannot read " + path), cannot_trace);
}

void need_writable(const std::string& path) {
  if (path.empty()) return;
  const fs::path folder = fs::absolute(path).parent_path();
  struct stat found {};
  const bool exists = stat(path.c_str(), &found) == 0;
  if (exists && S_ISDIR(found.st_mode)) throw failure("cannot write " + path + ": it is a folder", cannot_trace);
  if (access(exists ? path.c_str() : folder.c_str(), W_OK) != 0)
    throw failure(with_cause("cannot write " + path), cannot_trace);
}

/// A relative path that the working folder lacks is looked for beside the program, as the library will.
std::string rule_file(const std::string& path, const std::string& program) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) return path;
  const fs::path beside =
      fs::canonical(program, ignored).parent_path() / fs::path(path).lexically_relative(fs::current_path(ignored));
  return fs::exists(beside, ignored) ? beside.string() : path;
}

void need_sound_inputs(const detail::settings& settings, const std::string& program) {
  report trial;
  for (std::string_view paths = settings.suppressions; !paths.empty();) {
    std::string error;
    detail::load_input(detail::suppression_files, rule_file(std::string(detail::take_until(paths, '\n')), program),
                       "suppression file", detail::suppression_file_limit_mib, detail::parse_suppressions, error);
    if (!error.empty()) throw failure(error, cannot_trace);
  }
  const bool is_yet_to_be_saved =
      std::string_view(settings.baseline) == settings.save_baseline && !detail::host::exists(settings.baseline);
  detail::finding_list none;
  if (!is_yet_to_be_saved) detail::apply_baseline(trial, none, settings.baseline);
  if (!trial.errors.empty()) throw failure(trial.errors.front(), cannot_trace);
}

}  // namespace

std::string setting(const std::string& key, const std::string& value) {
  if (value.find_first_of(":, \t'\"") == std::string::npos) return key + '=' + value;
  const char quote = value.find('\'') == std::string::npos ? '\'' : '"';
  if (value.find(quote) != std::string::npos)
    throw failure("cannot pass on " + value + ": it has both kinds of quote", cannot_trace);
  return key + '=' + quote + value + quote;
}

run_settings settings_for(const run_request& request) {
  const char* const inherited = std::getenv("TENURE_OPTIONS");
  std::string text = inherited != nullptr ? inherited : "";
  const auto add_text = [&](const std::string& entry) { text += (text.empty() ? "" : ":") + entry; };
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) add_text(setting(key, value));
  };
  add("json", whole(request.json));
  add("log_path", is_stream(request.log_path) ? request.log_path : whole(request.log_path));
  for (const std::string& path : request.suppressions) add("suppressions", whole(path));
  add("baseline", whole(request.baseline));
  add("show", request.show);
  add("fail_on", request.fail_on);
  add("record", channel(request.record));
  add("record_interval", request.record_interval);
  add("report_signal", request.report_signal);
  add("exitcode", request.exit_code);
  add("strict", request.strict ? "1" : "");
  add("children", request.children ? "1" : "");
  add("show_text", request.explain ? "1" : "");
  for (const std::string& each : request.settings) add_text(each);
  auto values = std::make_unique<detail::settings>();
  detail::parse_lsan_settings(*values, std::getenv("LSAN_OPTIONS"));
  const bool valid = detail::option::parse(*values, text.c_str(), "run", nullptr, false);
  return {text, std::move(values), valid};
}

void check_settings(const run_request& request, const run_settings& settings, const std::string& program) {
  if (!settings.valid) throw failure("the program was not run, because of that setting", cannot_trace);
  if (settings.values->report_signal != 0 && settings.values->json[0] == '\0') {
    throw failure("--report-signal needs --json FILE, to which the reports go as FILE.1.json and so on", cannot_trace);
  }
  need_writable(request.json);
  need_writable(request.html);
  if (!is_stream(request.log_path)) need_writable(request.log_path);
  if (!detail::starts_with_one_of(request.record, "fd: unix:") && !detail::ends_with(request.record, ".sock"))
    need_writable(request.record);
  for (const std::string& path : request.suppressions) need_readable(path);
  need_readable(request.baseline);
  if (settings.values->detect_leaks) need_sound_inputs(*settings.values, program);
}

}  // namespace tenure::tool
