// The settings of a process. docs/options.md describes each.
#pragma once

#include <tenure/detail/os/error_stream.hpp>
#include <tenure/detail/settings/show_level.hpp>

TENURE_DETAIL_OPEN(detail)

enum class failing_leaks : std::uint8_t { all, repeats };

/// Plain data, since it lives in the registry and is filled before malloc can be used.
struct settings {
  static constexpr std::size_t path_size = 4096;
  using path = char[path_size];

  bool detect_leaks = true;
  bool check_at_exit = true;
  bool leak_check_at_exit = true;  // LeakSanitizer's, which may be inherited.
  bool strict = false;
  bool children = false;
  bool print_suppressions = true;
  bool print_rules = false;
  bool unused_rules = false;
  bool full_paths = false;
  bool full_stacks = false;
  bool show_text = false;
  show_level show = show_level::failing;
  failing_leaks fail_on = failing_leaks::all;
  unsigned exitcode = 23;
  unsigned depth = 48;
  unsigned stack_memory = 128;          // MiB
  unsigned max_findings = 0;            // In text; 0 prints all.
  unsigned stop_signal = 0;             // 0 is SIGURG.
  unsigned stop_timeout = 1000;         // ms
  unsigned thread_grace = 200;          // ms
  unsigned report_signal = 0;           // 0 is none.
  unsigned record_interval = 500;       // ms
  unsigned symbolizer_timeout = 20000;  // ms
  unsigned write_timeout = 30000;       // ms
  error_stream errors;                  // Not an option.
  path log_path = {};
  path json = {};
  path record = {};
  path suppressions = {};  // Files, separated by '\n'.
  path baseline = {};
  path save_baseline = {};
  path symbolizer = {};   // Empty searches PATH; "none" runs nothing.
  path third_party = {};  // Folders, separated by ','; empty is the system's library folders.

  /// What is inherited must not pass a strict run unchecked.
  bool checks_at_exit() const noexcept { return check_at_exit && (leak_check_at_exit || strict); }
};

TENURE_DETAIL_CLOSE
