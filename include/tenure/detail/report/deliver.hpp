// Sends a report where the settings say. These functions keep errno, raise no signal, and wait only so long.
#pragma once

#include <tenure/detail/os/files.hpp>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text.hpp>
#include <tenure/detail/settings/settings.hpp>
#include <tenure/detail/symbols/source_file.hpp>

TENURE_DETAIL_OPEN(detail)

inline text_options text_options_for(const settings& options) noexcept {
  return {false,
          options.show,
          options.full_paths,
          options.print_suppressions,
          options.max_findings,
          options.full_stacks,
          options.third_party,
          source_file_of};
}

inline std::string with_process_id(std::string_view pattern, std::uint64_t process = 0) {
  std::string path = join({pattern});
  replace_all(path, "%p", decimal(process != 0 ? process : static_cast<unsigned>(process_id())));
  return path;
}

inline void fall_back_to_stderr(const std::string& path, host::content text, const settings& options) {
  const std::string cause = std::strerror(errno);
  const int errors = options.errors.descriptor();
  if (host::write_all(errors, join({"tenure: cannot write ", printable(path), ": ", cause, "\n"}),
                      options.write_timeout))
    text.write(errors, options.write_timeout);
}

inline bool has_something_to_say(const report& result, verdict outcome, const settings& options) noexcept {
  if (outcome == verdict::not_checked) return false;
  if (outcome != verdict::clean || only_lists(kind_of(result))) return true;
  if (options.unused_rules && !result.suppressions.empty()) return true;
  return options.show != show_level::failing;
}

/// To stderr, or appended to log_path.PID. A clean report is printed only if `show` or `unused_rules` asks for it.
inline void deliver_text(const report& result, finding_list& findings, const settings& options) {
  if (!has_something_to_say(result, findings.verdict_of(result), options)) return;
  const errno_keeper keep_errno;
  text_options look = text_options_for(options);
  const auto text = [&](text_sink& sink) { report_text(result, findings, look).write(&sink); };
  const std::string_view log = options.log_path;
  if (log.empty()) {
    const char* no_colour = host::variable("NO_COLOR");
    const char* terminal = host::variable("TERM");
    look.colour = (no_colour == nullptr || *no_colour == '\0') && terminal != nullptr &&
                  std::strcmp(terminal, "dumb") != 0 && host::is_terminal(options.errors.descriptor());
    host::content(text).write(options.errors.descriptor(), options.write_timeout);
  } else {
    const bool as_given = contains(log, "%p") || host::is_special(options.log_path);
    const std::string path = with_process_id(join({log, as_given ? "" : ".%p"}), result.process);
    if (!host::append_to(path, text, options.write_timeout)) fall_back_to_stderr(path, text, options);
  }
}

inline void deliver_text(const report& result, const settings& options) {
  finding_list findings(result.findings);
  deliver_text(result, findings, options);
}

/// Replaces the file at `pattern`, in which %p is the process id. Does nothing if `pattern` is empty.
inline void deliver_json(const report& result, finding_list& findings, const char* pattern, const settings& options) {
  if (*pattern == '\0') return;
  const errno_keeper keep_errno;
  const std::string path = with_process_id(pattern);
  const auto json = [&](text_sink& sink) { report_json(&sink).write(result, findings); };
  if (!host::replace_content(path, json, options.write_timeout)) fall_back_to_stderr(path, json, options);
}

TENURE_DETAIL_CLOSE
