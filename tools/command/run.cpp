#include "run.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <tenure/detail/base/unicode.hpp>
#include <tenure/detail/settings/parse.hpp>

#include "child.hpp"
#include "convert.hpp"
#include "failure.hpp"
#include "files.hpp"
#include "recording.hpp"
#include "traceable.hpp"

namespace tenure::tool {
namespace {

namespace fs = std::filesystem;

void warn(const std::string& message) { std::fprintf(stderr, "tenure: %s\n", detail::printable(message).c_str()); }

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void put_first(const char* name, const std::string& entry) {
  const std::string others = variable(name);
  setenv(name, (others.empty() ? entry : entry + ':' + others).c_str(), 1);
}

fs::path find_library() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (folder / TENURE_PRELOAD_FOLDER / TENURE_PRELOAD_NAME).lexically_normal();
  for (const fs::path& candidate : {folder / TENURE_PRELOAD_NAME, installed}) {
    if (access(candidate.c_str(), R_OK) == 0) return candidate;
  }
  throw failure("cannot find its library: it is neither beside the command nor at " + installed.string(), cannot_trace);
}

void preload(const fs::path& library) {
  // The loader splits LD_PRELOAD at spaces and colons, and LD_LIBRARY_PATH at colons and semicolons.
  if (library.string().find_first_of(" :") == std::string::npos) return put_first("LD_PRELOAD", library);
  if (library.string().find_first_of(":;") != std::string::npos) {
    throw failure("the loader cannot preload " + library.string() + ": move it to a path with no ':' or ';'",
                  cannot_trace);
  }
  put_first("LD_LIBRARY_PATH", library.parent_path());
  put_first("LD_PRELOAD", library.filename());
}

std::string setting(const std::string& key, const std::string& value) {
  if (value.find_first_of(":, \t'\"") == std::string::npos) return key + '=' + value;
  const char quote = value.find('\'') == std::string::npos ? '\'' : '"';
  if (value.find(quote) != std::string::npos)
    throw failure("cannot pass on " + value + ": it has both kinds of quote", cannot_trace);
  return key + '=' + quote + value + quote;
}

// The program may change its folder and then exec.
std::string whole(const std::string& path) { return path.empty() ? path : fs::absolute(path).string(); }

std::string readable(const std::string& path) {
  if (!path.empty() && access(path.c_str(), R_OK) != 0) throw failure(with_cause("cannot read " + path), cannot_trace);
  return whole(path);
}

// Better to hear of it now than after a long run.
std::string writable(const std::string& path) {
  if (path.empty()) return path;
  const fs::path folder = fs::absolute(path).parent_path();
  struct stat found {};
  const bool exists = stat(path.c_str(), &found) == 0;
  if (exists && S_ISDIR(found.st_mode)) throw failure("cannot write " + path + ": it is a folder", cannot_trace);
  if (access(exists ? path.c_str() : folder.c_str(), W_OK) != 0)
    throw failure(with_cause("cannot write " + path), cannot_trace);
  return whole(path);
}

std::string channel(const std::string& given) {
  if (detail::starts_with(given, "fd:")) return given;
  if (detail::starts_with(given, "unix:")) return "unix:" + whole(given.substr(5));
  return detail::ends_with(given, ".sock") ? whole(given) : writable(given);
}

/// Appends the request to TENURE_OPTIONS, where later settings win. Returns all that is then set.
std::unique_ptr<detail::settings> export_settings(const run_request& request) {
  std::string text = variable("TENURE_OPTIONS");
  const auto add_text = [&](const std::string& entry) { text += (text.empty() ? "" : ":") + entry; };
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) add_text(setting(key, value));
  };
  const bool to_stream = request.log_path == "stderr" || request.log_path == "stdout";
  add("json", writable(request.json));
  add("log_path", to_stream ? request.log_path : writable(request.log_path));
  for (const std::string& path : request.suppressions) add("suppressions", readable(path));
  add("baseline", readable(request.baseline));
  add("show", request.show);
  add("record", channel(request.record));
  add("record_interval", request.record_interval);
  add("report_signal", request.report_signal);
  add("exitcode", request.exit_code);
  add("strict", request.strict ? "1" : "");
  add("children", request.children ? "1" : "");
  for (const std::string& each : request.settings) add_text(each);
  auto settings = std::make_unique<detail::settings>();
  if (!detail::option::parse(*settings, text.c_str(), "run", nullptr, false)) {
    throw failure("the program was not run, because of that setting", cannot_trace);
  }
  setenv("TENURE_OPTIONS", text.c_str(), 1);
  return settings;
}

[[noreturn]] void become(const std::string& path, std::vector<std::string> command) {
  setenv("TENURE_RUN_PID", std::to_string(getpid()).c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& each : command) arguments.push_back(each.data());
  arguments.push_back(nullptr);
  execvp(path.c_str(), arguments.data());
  warn(with_cause("cannot run " + path));
  _exit(cannot_execute);
}

class scratch_folder {
 public:
  scratch_folder() : path_((fs::temp_directory_path() / "tenure-XXXXXX").string()) {
    if (mkdtemp(path_.data()) == nullptr) throw failure(with_cause("cannot make " + path_), cannot_trace);
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

/// What the process `pid` wrote to `path`, if anything. A file of an earlier run is not taken for this one's.
document written_by(pid_t pid, std::string path) {
  const std::string id = std::to_string(pid);
  for (std::size_t at = 0; (at = path.find("%p")) != std::string::npos;) path.replace(at, 2, id);
  if (!fs::is_regular_file(path) || fs::is_empty(path)) return {};
  document found = load(path, max_page_frames);
  const std::uint64_t writer = found.report ? found.report->process : found.recording->header.process;
  return writer == static_cast<std::uint64_t>(pid) ? std::move(found) : document{};
}

bool write_run_page(const std::string& page, const detail::settings& settings, pid_t pid) {
  try {
    const document both{written_by(pid, settings.json).report, written_by(pid, settings.record).recording};
    if (!both.report && !both.recording) throw failure("no page was written, since the program left no report");
    if (!both.report) warn("the page has no findings, since the program ended without its check at exit");
    write_page(both, page, true);
    return true;
  } catch (const std::exception& error) {
    warn(error.what());
    return false;
  }
}

}  // namespace

int run(run_request request) {
  if (request.command.empty())
    throw failure("no program to run: write `tenure run [OPTIONS] -- PROGRAM`", cannot_trace);
  const std::string path = find_program(request.command.front());
  const std::string given_options = variable("TENURE_OPTIONS");
  auto settings = export_settings(request);
  const std::string obstacle = obstacle_to_tracing(path);
  if (!obstacle.empty()) {
    const std::string message = "cannot trace " + path + ": " + obstacle;
    if (!settings->children) throw failure(message, cannot_trace);
    warn(message + "; only its children are checked");
  }
  if (settings->report_signal != 0 && settings->json[0] == '\0') {
    throw failure("--report-signal needs --json FILE, to which the reports go as FILE.1.json and so on", cannot_trace);
  }
  preload(find_library());
  if (request.html.empty()) become(path, request.command);

  int status = 0;
  {
    const std::string page = writable(request.html);
    const scratch_folder scratch;
    if (settings->json[0] == '\0') request.json = scratch / "report.json";
    if (settings->record[0] == '\0') request.record = scratch / "heap.jsonl";
    setenv("TENURE_OPTIONS", given_options.c_str(), 1);
    settings = export_settings(request);
    const ended_child child = run_child([&] { become(path, request.command); });
    status = child.status;
    if (!write_run_page(page, *settings, child.pid) && status == 0) return cannot_trace;
  }
  return end_like(status);
}

}  // namespace tenure::tool
