// Takes out of a report what suppression rules and the baseline cover.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tenure/detail/analysis/baseline.hpp>
#include <tenure/detail/analysis/merge.hpp>
#include <tenure/detail/analysis/report_value.hpp>
#include <tenure/detail/analysis/suppression_file.hpp>
#include <tenure/detail/os/config.hpp>
#include <tenure/detail/registry/settings.hpp>
#include <utility>
#include <vector>

namespace tenure::detail {

constexpr unsigned suppression_file_limit_mib = 16;
constexpr unsigned baseline_limit_mib = 256;

TENURE_DETAIL_PER_MODULE inline lasting_list<input_file<rule_list>> suppression_files;
TENURE_DETAIL_PER_MODULE inline lasting_list<input_file<baseline_list>> baseline_files;

/// Moves one entry, without what it holds, from its total to `suppressed` and `use`.
inline void take_out(report& result, const finding& found, amount& use) noexcept {
  add_to(use, found.size);
  add_to(result.suppressed, found.size);
  if (found.problem != problem::leak) return;
  amount& total = found.state == leak_state::lost              ? result.lost
                  : found.state == leak_state::indirectly_lost ? result.indirectly_lost
                  : found.state == leak_state::possibly_lost   ? result.possibly_lost
                                                               : result.reachable;
  total.count -= found.size.count < total.count ? found.size.count : total.count;
  total.bytes -= found.size.bytes < total.bytes ? found.size.bytes : total.bytes;
}

inline void take_out_with_held(report& result, const finding& found, amount& use) noexcept {
  take_out(result, found, use);
  for (const finding& each : found.held) take_out(result, each, use);
}

/// The rules in force for one report. Loading them adds an error to the report for each file that cannot be used.
class suppressor {
 public:
  suppressor(report& result, const settings& options, const char* extra_rules) : result_(result) {
    for (std::string_view paths = options.suppressions; !paths.empty();) {
      std::string error;
      const rule_list* rules = load_input(suppression_files, join({take_until(paths, '\n')}), "suppression file",
                                          suppression_file_limit_mib, parse_suppressions, error);
      add(rules, error);
    }
    if (extra_rules != nullptr && *extra_rules != '\0') {
      const input_file<rule_list>& built_in = rules_in_program(extra_rules);
      add(built_in.error.empty() ? &built_in.content : nullptr, built_in.error);
    }
  }

  void apply(bool list_unused) {
    if (!tallies_.empty()) filter(result_.findings);
    for (const tally& each : tallies_) {
      if (each.used) result_.suppressions.push_back({each.rule->name, each.matched, each.rule->source});
    }
    for (const tally& each : tallies_) {
      if (!list_unused || __atomic_load_n(&each.rule->ever_used, __ATOMIC_RELAXED)) continue;
      result_.suppressions.push_back({each.rule->name, {}, each.rule->source});
    }
  }

 private:
  struct tally {
    const suppression_rule* rule;
    amount matched;
    bool used;
  };

  static const input_file<rule_list>& rules_in_program(std::string_view text) {
    constexpr std::string_view origin = "__lsan_default_suppressions";
    text_hash hash;
    hash.add(text);
    for (const input_file<rule_list>* each = suppression_files.first(); each != nullptr; each = each->next) {
      if (each->version == hash.value() && each->path.empty()) return *each;
    }
    auto* file = new input_file<rule_list>;
    file->version = hash.value();
    file->error = parse_suppressions(text, origin, file->content);
    return suppression_files.add(file);
  }

  void add(const rule_list* rules, const std::string& error) {
    if (rules == nullptr) {
      result_.errors.push_back(error);
    } else if (!result_.findings.empty() || result_.check == "exit") {
      for (const suppression_rule& rule : *rules) tallies_.push_back({&rule, {}, false});
    }
  }

  amount* first_match(const finding& found) {
    for (tally& each : tallies_) {
      if (!matches(*each.rule, found)) continue;
      each.used = true;
      __atomic_store_n(&each.rule->ever_used, true, __ATOMIC_RELAXED);
      return &each.matched;
    }
    return nullptr;
  }

  void filter(std::vector<finding>& findings) {
    std::string taken(findings.size(), 0);
    for (std::size_t i = 0; i < findings.size(); ++i) {
      finding& found = findings[i];
      amount* use = first_match(found);
      // Each member of a cycle holds all of it.
      for (const finding& each : found.held) {
        if (use == nullptr && each.cycle && found.cycle) use = first_match(each);
      }
      if (use != nullptr) {
        take_out_with_held(result_, found, *use);
        taken[i] = 1;
      } else if (!found.held.empty()) {
        filter(found.held);
      }
    }
    remove_taken(findings, taken);
  }

  report& result_;
  std::vector<tally> tallies_;
};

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

  std::vector<ranked> order;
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

}  // namespace tenure::detail
