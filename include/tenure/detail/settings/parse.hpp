// Reads settings from text. It runs inside the first malloc, so it allocates nothing and uses no stdio.
#pragma once

#include <cstring>
#include <tenure/detail/base/errno_keeper.hpp>
#include <tenure/detail/os/surroundings.hpp>
#include <tenure/detail/settings/settings.hpp>

TENURE_DETAIL_OPEN(detail)
namespace option {

enum class form : std::uint8_t { flag, number, signal, choice, log, file, rule_files, channel, program, folders };

struct key {
  const char* name;
  std::size_t offset;
  option::form form;
  unsigned least = 0, most = 0;
};

/// In the order of the setting's enumerators.
inline std::string_view choices_of(const key& which) noexcept {
  return which.offset == offsetof(settings, show) ? "failing listed reachable" : "all repeats";
}

constexpr unsigned hour = 3600000;
#define TENURE_DETAIL_KEY(name, ...) \
  { #name, offsetof(settings, name), form::__VA_ARGS__ }
constexpr key keys[] = {
    TENURE_DETAIL_KEY(baseline, file),
    TENURE_DETAIL_KEY(check_at_exit, flag),
    TENURE_DETAIL_KEY(children, flag),
    TENURE_DETAIL_KEY(depth, number, 1, 256),
    TENURE_DETAIL_KEY(detect_leaks, flag),
    TENURE_DETAIL_KEY(exitcode, number, 0, 255),
    TENURE_DETAIL_KEY(fail_on, choice),
    TENURE_DETAIL_KEY(full_paths, flag),
    TENURE_DETAIL_KEY(full_stacks, flag),
    TENURE_DETAIL_KEY(json, file),
    TENURE_DETAIL_KEY(leak_check_at_exit, flag),
    TENURE_DETAIL_KEY(log_path, log),
    TENURE_DETAIL_KEY(max_findings, number, 0, 1000000000),
    TENURE_DETAIL_KEY(print_rules, flag),
    TENURE_DETAIL_KEY(print_suppressions, flag),
    TENURE_DETAIL_KEY(record, channel),
    TENURE_DETAIL_KEY(record_interval, number, 1, hour),
    TENURE_DETAIL_KEY(report_signal, signal),
    TENURE_DETAIL_KEY(save_baseline, file),
    TENURE_DETAIL_KEY(show, choice),
    TENURE_DETAIL_KEY(show_text, flag),
    TENURE_DETAIL_KEY(stack_memory, number, 1, 4096),
    TENURE_DETAIL_KEY(stop_signal, signal),
    TENURE_DETAIL_KEY(stop_timeout, number, 1, hour),
    TENURE_DETAIL_KEY(strict, flag),
    TENURE_DETAIL_KEY(suppressions, rule_files),
    TENURE_DETAIL_KEY(symbolizer, program),
    TENURE_DETAIL_KEY(symbolizer_timeout, number, 1, hour),
    TENURE_DETAIL_KEY(third_party, folders),
    TENURE_DETAIL_KEY(thread_grace, number, 0, hour),
    TENURE_DETAIL_KEY(unused_rules, flag),
    TENURE_DETAIL_KEY(write_timeout, number, 1, hour),
};
#undef TENURE_DETAIL_KEY

using path_text = bounded_text<settings::path_size>;

inline bool is_separator(char c) noexcept { return c == ':' || c == ',' || is_blank(c); }

inline bool starts_with_key(std::string_view text) noexcept {
  while (!text.empty() && is_separator(text[0])) text.remove_prefix(1);
  std::size_t size = 0;
  while (size < text.size() && is_word_character(text[size])) ++size;
  return text.empty() || (size != 0 && text.substr(size, 1) == "=");
}

/// Takes one value off `text`. Commas and blanks end it only before the next key, so a path may hold them unquoted.
inline bool take_value(std::string_view& text, bool is_channel, std::string_view& value) noexcept {
  if (starts_with_one_of(text, "' \"")) {
    const std::size_t end = text.find(text[0], 1);
    value = text.substr(1, end - 1);
    text.remove_prefix(end == not_found ? text.size() : end + 1);
    return end != not_found;
  }
  const bool has_drive = text.size() > 2 && text[1] == ':' && host::is_absolute(text) && text[0] != '/';
  std::size_t end = has_drive || (is_channel && starts_with_one_of(text, "unix: fd:")) ? text.find(':') + 1 : 0;
  for (; end < text.size() && text[end] != ':'; ++end) {
    const bool first_separator = is_separator(text[end]) && (end == 0 || !is_separator(text[end - 1]));
    if (first_separator && starts_with_key(text.substr(end))) break;
  }
  value = trimmed(text.substr(0, end));
  text.remove_prefix(end);
  return true;
}

/// Paths are made absolute now, since the program may change its folder before a report is written.
inline void add_path(path_text& out, std::string_view path, bool or_beside_program = false) noexcept {
  char buffer[settings::path_size];
  const unsigned start = out.size;
  if (!host::is_absolute(path)) {
    const std::string_view folder = host::working_folder(buffer, sizeof buffer);
    out.add({folder, folder.empty() || folder == "/" ? "" : "/"});
  }
  out.add({path});
  if (!or_beside_program || host::is_absolute(path) || host::exists(out.data + start)) return;
  const std::string_view program = host::executable(buffer, sizeof buffer);
  out.size = start;
  out.add({program.substr(0, program.size() - base_name(program).size()), path});
  if (host::exists(out.data + start)) return;
  out.size = start;
  add_path(out, path);
}

inline bool set_path(char* field, form kind, std::string_view value, bool adds) noexcept {
  path_text out;
  std::uint64_t descriptor = 0;
  if (value.empty() || (kind == form::log && value == "stderr")) {
    out.add({""});
  } else if (kind == form::log && value == "stdout") {
    out.add({"/dev/stdout"});
  } else if (kind == form::program && !contains(value, "/")) {
    out.add({value});
  } else if (kind == form::channel && consume(value, "fd:")) {
    if (!read_number(value, descriptor)) return false;
    out.add({"fd:", value});
  } else if (kind == form::folders) {
    while (!value.empty()) {
      const std::string_view folder = take_until(value, ',');
      if (folder.empty()) continue;
      if (out.size != 0) out.add({","});
      add_path(out, folder);
    }
  } else {
    if (kind == form::channel && consume(value, "unix:")) out.add({"unix:"});
    if (kind == form::rule_files && adds && *field != '\0') out.add({field, "\n"});
    if (value.empty() || contains(value, "\n")) return false;
    add_path(out, value, kind == form::rule_files);
  }
  if (!out.cut) std::memcpy(field, out.data, out.size + 1);
  return !out.cut;
}

inline bool set(settings& target, const key& which, std::string_view value, bool adds) noexcept {
  char* const field = reinterpret_cast<char*>(&target) + which.offset;
  std::uint64_t number = 0;
  switch (which.form) {
    case form::flag:
      if (!is_one_of(value, "0 1 false true no yes off on")) return false;
      *reinterpret_cast<bool*>(field) = is_one_of(value, "1 true yes on");
      return true;
    case form::choice:
      if (!is_one_of(value, choices_of(which))) return false;
      *field = static_cast<char>(place_among(value, choices_of(which)));
      return true;
    case form::number:
      if (!read_number(value, number) || number < which.least || number > which.most) return false;
      break;
    case form::signal:
      number = host::signal_named(value);
      if (number == 0 && value != "0") return false;
      break;
    default: return set_path(field, which.form, value, adds);
  }
  *reinterpret_cast<unsigned*>(field) = static_cast<unsigned>(number);
  return true;
}

/// One line on stderr. `which` is null for an unknown key.
inline void complain(const settings& target, const char* source, std::string_view entry, const key* which) noexcept {
  bounded_text<1024> line;
  line.add({source, ": ignored '", entry.substr(0, 200), entry.size() > 200 ? "...': " : "': "});
  if (which == nullptr) {
    line.add({"unknown key"});
  } else if (which->form == form::number) {
    line.add({"write ", which->name, "=N with a whole number from "});
    line.add(which->least);
    line.add({" to "});
    line.add(which->most);
  } else if (which->form == form::choice) {
    std::string_view rest = choices_of(*which);
    line.add({"write ", which->name, "=", take_until(rest, ' ')});
    while (!rest.empty()) line.add({contains(rest, " ") ? ", =" : " or =", take_until(rest, ' ')});
  } else {
    line.add({"write ", which->name,
              which->form == form::flag      ? "=0 or =1"
              : which->form == form::signal  ? "=SIGNAL with one that can be caught, such as USR1, RTMIN+2 or 10"
              : which->form == form::channel ? "=PATH, =unix:PATH or =fd:NUMBER"
                                             : "=PATH, under 4096 bytes and with any quote closed"});
  }
  line.add({". Valid keys:"});
  for (const key& each : keys) line.add({" ", each.name});
  for (unsigned i = 0; i < line.size; ++i) {
    if (static_cast<unsigned char>(line.data[i]) < ' ') line.data[i] = '?';
  }
  host::write_line(target.errors.descriptor(), {line.data});
}

/// With `only` set, other keys are another tool's and are skipped. Unless `adds`, the first `suppressions` replaces
/// the files that are already set.
inline bool parse(settings& target, const char* all, const char* source, const char* only, bool adds) noexcept {
  const errno_keeper keep_errno;
  bool valid = true;
  std::string_view text = all != nullptr ? all : "";
  while (!text.empty()) {
    if (is_separator(text[0])) {
      text.remove_prefix(1);
      continue;
    }
    const std::string_view start = text;
    const std::string_view name = text.substr(0, text.find_first_of("=:, \t\r\n"));
    text.remove_prefix(name.size());
    std::string_view value;
    const bool well_formed = consume(text, "=") && take_value(text, name == "record", value);
    if (only != nullptr && !is_one_of(name, only)) continue;
    const key* which = nullptr;
    for (const key& each : keys) {
      if (name == each.name) which = &each;
    }
    if (which == nullptr || !well_formed || !set(target, *which, value, adds)) {
      complain(target, source, start.substr(0, start.size() - text.size()), which);
      valid = false;
    } else if (which->form == form::rule_files) {
      adds = true;
    } else if (which->offset == offsetof(settings, detect_leaks) && !target.detect_leaks) {
      target.strict = false;  // The later one wins. A `strict` that finds checks off fails.
    } else if (which->offset == offsetof(settings, check_at_exit)) {
      target.leak_check_at_exit = true;
    }
  }
  return valid;
}

}  // namespace option

/// Applies each valid `key=value` in `text`. Any other gives one line on stderr, and false.
inline bool parse_settings(settings& target, const char* text) noexcept {
  return option::parse(target, text, "configure", nullptr, true);
}

/// The same for LeakSanitizer's options, of which only five mean anything here.
inline bool parse_lsan_settings(settings& target, const char* text) noexcept {
  return option::parse(target, text, "LSAN_OPTIONS", "suppressions log_path exitcode detect_leaks leak_check_at_exit",
                       false);
}

/// Applies the environment.
inline void load_settings(settings& target) noexcept {
  const errno_keeper keep_errno;
  parse_lsan_settings(target, host::variable("LSAN_OPTIONS"));
  option::parse(target, host::variable("TENURE_OPTIONS"), "TENURE_OPTIONS", nullptr, false);
}

TENURE_DETAIL_CLOSE
