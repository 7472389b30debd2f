// The variables that make a program part of a run. The library edits them in a child of vfork, so nothing here
// allocates. Nor does it call setenv or unsetenv, of which bash has its own.
#pragma once

#include <initializer_list>

#include "obstacle.hpp"

namespace tenure::tool {

constexpr const char* process_variable = "TENURE_RUN_PID";    // The one process to check; 0 or unset for all.
constexpr const char* ledger_variable = "TENURE_RUN_LEDGER";  // Its path, if the command waits.
constexpr const char* entry_variable = "TENURE_RUN_ENTRY";    // The program's place in it.
constexpr std::string_view failed_entry = "failed";           // Without a ledger: the program before this one did.

struct run_variables {
  std::string_view library;  ///< Its whole path.
  std::string_view options, process, ledger;

  [[nodiscard]] bool covers_children() const noexcept { return process.empty() || process == "0"; }

  /// The loader splits LD_PRELOAD at spaces, so such a library goes by its name, with its folder in LD_LIBRARY_PATH.
  [[nodiscard]] std::string_view folder_to_search() const noexcept {
    return detail::contains(library, " ") ? library.substr(0, library.rfind('/')) : "";
  }
  [[nodiscard]] std::string_view name_to_preload() const noexcept {
    return folder_to_search().empty() ? library : detail::base_name(library);
  }
};

/// Null unless `entry` sets the variable `name`.
inline char* value_in(char* entry, std::string_view name) noexcept {
  std::size_t at = 0;
  while (at < name.size() && entry[at] == name[at]) ++at;
  return at == name.size() && entry[at] == '=' ? entry + at + 1 : nullptr;
}

/// Empty if it is not set.
inline std::string_view value_of(char* const* environment, std::string_view name) noexcept {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (const char* value = value_in(*environment, name)) return value;
  }
  return "";
}

inline void remove_variable(char** environment, std::string_view name) noexcept {
  char** kept = environment;
  for (; *environment != nullptr; ++environment) {
    if (value_in(*environment, name) == nullptr) *kept++ = *environment;
  }
  while (kept != environment) *kept++ = nullptr;
}

/// Where `item` starts in a list such as LD_PRELOAD.
inline std::size_t place_in_list(std::string_view list, std::string_view item) noexcept {
  const auto parts = [&](std::size_t at) { return at >= list.size() || list[at] == ':' || list[at] == ' '; };
  std::size_t at = list.find(item);
  while (at != detail::not_found && !((at == 0 || parts(at - 1)) && parts(at + item.size())))
    at = list.find(item, at + 1);
  return at;
}

/// Takes `item` out of the list in a variable, in place. The variable goes with its last item.
inline void remove_item(char** environment, std::string_view name, std::string_view item) noexcept {
  const std::string_view list = value_of(environment, name);
  std::size_t at = item.empty() ? detail::not_found : place_in_list(list, item);
  if (at == detail::not_found) return;
  if (list == item) return remove_variable(environment, name);
  if (at != 0) --at;  // One separator goes too.
  char* const text = const_cast<char*>(list.data());
  const std::size_t gap = item.size() + 1;
  std::memmove(text + at, text + at + gap, list.size() - at - gap);
  std::memset(text + list.size() - gap, 0, gap);
}

inline void remove_library(char** environment, const run_variables& run) noexcept {
  remove_item(environment, "LD_PRELOAD", run.name_to_preload());
  remove_item(environment, "LD_LIBRARY_PATH", run.folder_to_search());
}

/// A copy of an environment with what a program of the run needs, in memory that the caller provides.
class program_environment {
 public:
  static std::size_t room_for(char* const* given, const run_variables& run) noexcept {
    constexpr std::size_t names_and_numbers = 256;
    std::size_t bytes = slots_for(given) * sizeof(char*) + names_and_numbers;
    for (const char* name : lists) bytes += value_of(given, name).size() + run.library.size();
    return bytes + run.options.size() + run.ledger.size();
  }

  /// `entry` is the program's place in the ledger, or empty.
  program_environment(void* room, char* const* given, const run_variables& run, obstacle found,
                      std::string_view entry) noexcept
      : entries_(static_cast<char**>(room)), text_(reinterpret_cast<char*>(entries_ + slots_for(given))) {
    char** end = entries_;
    while (given != nullptr && *given != nullptr) *end++ = *given++;
    *end = nullptr;
    if (value_of(entries_, "TENURE_OPTIONS").empty()) set("TENURE_OPTIONS", run.options);
    set(process_variable, run.process);
    set(ledger_variable, run.ledger);
    set(entry_variable, entry);
    // With the library, the loader would complain, or the program would not start.
    if (!hands_library_on(found)) {
      for (const char* name : {"LD_PRELOAD", "LD_LIBRARY_PATH"}) {
        if (const std::string_view list = value_of(entries_, name); !list.empty()) set(name, list);  // A copy to edit.
      }
      remove_library(entries_, run);
      return;
    }
    // AddressSanitizer refuses to start behind another library. No hook sees what a static program starts.
    if (found != obstacle::none || detail::contains(value_of(entries_, "LD_PRELOAD"), "asan"))
      add_item("ASAN_OPTIONS", "verify_asan_link_order=0");
    add_item("LD_PRELOAD", run.name_to_preload());
    // Without --children the folder is taken out again, which must leave it there if the user had named it too.
    add_item("LD_LIBRARY_PATH", run.folder_to_search(), !run.covers_children());
  }

  [[nodiscard]] char** get() const noexcept { return entries_; }

 private:
  static constexpr const char* lists[] = {"LD_PRELOAD", "LD_LIBRARY_PATH", "ASAN_OPTIONS"};

  static std::size_t slots_for(char* const* given) noexcept {
    std::size_t slots = 8;  // For the variables that may be added, and the null.
    while (given != nullptr && *given++ != nullptr) ++slots;
    return slots;
  }

  /// An empty value removes the variable.
  void set(std::string_view name, std::string_view value, std::string_view more_items = "") noexcept {
    remove_variable(entries_, name);
    if (value.empty()) return;
    char** end = entries_;
    while (*end != nullptr) ++end;
    end[0] = text_;
    end[1] = nullptr;
    const std::string_view separator = more_items.empty() ? "" : ":";
    for (const std::string_view part : {name, {"="}, value, separator, more_items})
      text_ += part.copy(text_, part.size());
    *text_++ = '\0';
  }

  void add_item(std::string_view name, std::string_view item, bool even_twice = false) noexcept {
    const std::string_view list = value_of(entries_, name);
    if (!item.empty() && (even_twice || place_in_list(list, item) == detail::not_found)) set(name, item, list);
  }

  char** entries_;
  char* text_;
};

}  // namespace tenure::tool
