// Lets old findings pass, and records them for later runs.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <tenure/detail/base/config.hpp>
#include <tenure/detail/os/files.hpp>
#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/report/value.hpp>
#include <tenure/detail/settings/settings.hpp>
#include <tenure/detail/suppress/baseline_file.hpp>
#include <tenure/detail/suppress/suppressor.hpp>

namespace tenure::detail {

constexpr unsigned baseline_limit_mib = 256;

TENURE_DETAIL_PER_MODULE inline lasting_list<input_file<baseline_list>> baseline_files;

/// What a baseline compares: the count or, for growth, the count per thousand cycles.
inline std::uint64_t baseline_measure(const finding& found) noexcept {
  if (found.problem != problem::growth) return found.size.count;
  return found.count_per_cycle > 0 ? static_cast<std::uint64_t>(found.count_per_cycle * 1000) : 0;
}

/// Findings that share an id are judged together: all go if the baseline has as many, and otherwise all stay.
inline void apply_baseline(report& result, const char* path) {
  if (*path == '\0') return;
  std::string error;
  const baseline_list* allowed =
      load_input(baseline_files, path, "baseline", baseline_limit_mib, parse_baseline, error);
  if (allowed == nullptr) result.errors.push_back(error);
  if (allowed == nullptr || result.findings.empty()) return;

  plain_list<ranked> order;
  for (std::size_t i = 0; i < result.findings.size(); ++i) {
    std::uint64_t id = 0;
    if (result.findings[i].fails && read_id(result.findings[i].id, id)) order.push_back({{id, 0, 0}, i});
  }
  sort_ranked(order);
  amount use;
  std::string taken(result.findings.size(), 0);
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    std::uint64_t now = 0;
    for (; end < order.size() && order[end].keys[0] == order[first].keys[0]; ++end) {
      now += baseline_measure(result.findings[order[end].index]);
    }
    const std::uint64_t* before = allowance_for(*allowed, order[first].keys[0]);
    if (before == nullptr) continue;
    // A rate depends a little on how many cycles were run.
    const bool is_rate = result.findings[order[first].index].problem == problem::growth;
    const bool covered = now <= *before + (is_rate ? *before / 4 : 0);
    const double unit = is_rate ? 1000 : 1;
    for (std::size_t i = first; i < end; ++i) {
      finding& found = result.findings[order[i].index];
      taken[order[i].index] = covered ? 1 : 0;
      if (covered) {
        take_out_with_held(result, found, use);
      } else {
        found.reason =
            join({"the baseline allows ", fraction(static_cast<double>(*before) / unit, 3), is_rate ? " per cycle" : "",
                  " from here, and now there are ", fraction(static_cast<double>(now) / unit, 3)});
      }
    }
  }
  if (taken.find(1) != not_found) result.suppressions.push_back({"baseline", use, path});
  remove_taken(result.findings, taken);
}

/// Appends a report with only what a baseline needs. Each check does so, since a leak that fails a test is not in the
/// report at exit.
inline void save_baseline(report& result, const settings& options) {
  if (options.save_baseline[0] == '\0') return;
  std::string entries;
  for (const finding& found : result.findings) {
    if (!found.fails) continue;
    append(entries, {entries.empty() ? "" : ",", "\n {\"id\": \"", found.id, R"(", "size": {"count": )",
                     decimal(found.size.count), "}, "});
    if (found.problem == problem::growth) {
      append(entries, {R"("problem": "growth", "count_per_cycle": )", fraction(found.count_per_cycle, 3), ", "});
    }
    entries += "\"site\": ";
    append_json_string(entries, found.stack.empty() ? found.name : short_name(found.stack[found.lead].function));
    entries += '}';
  }
  if (entries.empty() && host::exists(options.save_baseline)) return;
  const std::string text =
      join({R"({"format": "tenure-report", "format_version": 1, "findings": [)", entries, "\n]}\n"});
  if (!host::append_to(options.save_baseline, text, options.write_timeout)) {
    result.errors.push_back(join({"cannot write the baseline ", options.save_baseline, ": ", std::strerror(errno)}));
  }
}

}  // namespace tenure::detail
