// Lets old findings pass, and records them for later runs.
#pragma once

#include <tenure/detail/report/json.hpp>
#include <tenure/detail/suppress/baseline_file.hpp>
#include <tenure/detail/suppress/suppressor.hpp>

TENURE_DETAIL_OPEN(detail)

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

  key_map totals;
  std::uint64_t id = 0;
  for (const finding& found : result.findings) {
    if (found.fails && read_id(found.id, id)) totals[id] += baseline_measure(found);
  }
  amount use;
  std::vector<finding> kept;
  for (finding& found : result.findings) {
    if (const std::uint64_t* before = found.fails && read_id(found.id, id) ? allowed->find(id) : nullptr) {
      // A rate depends a little on how many cycles were run.
      const bool is_rate = found.problem == problem::growth;
      if (totals[id] <= *before + (is_rate ? *before / 4 : 0)) {
        take_out_with_held(result, found, use);
        continue;
      }
      const auto shown = [&](std::uint64_t measure) {
        return fraction(static_cast<double>(measure) / (is_rate ? 1000 : 1), 3);
      };
      found.reason = join({"the baseline allows ", shown(*before), is_rate ? " per cycle" : "",
                           " from here, and now there are ", shown(totals[id])});
    }
    kept.push_back(std::move(found));
  }
  if (kept.size() != result.findings.size()) result.suppressions.push_back({"baseline", use, path});
  result.findings.swap(kept);
}

/// Appends a report with only what a baseline needs. Each check does so, since a leak that fails a test is not in the
/// report at exit.
inline void save_baseline(report& result, const settings& options) {
  if (options.save_baseline[0] == '\0') return;
  report_json json;
  json.open_report();
  json.open("findings", "[");
  const std::size_t without_findings = json.out.size();
  for (const finding& found : result.findings) {
    if (!found.fails) continue;
    json.open_line(" ");
    json.text("id", found.id);
    json.raw("size", join({"{\"count\": ", decimal(found.size.count), "}"}));
    if (found.problem == problem::growth) {
      json.text("problem", word_for(found.problem));
      json.raw("count_per_cycle", fraction(found.count_per_cycle, 3));
    }
    json.text("site", found.stack.empty() ? found.name : short_name(found.stack[found.lead].function));
    json.close("}");
  }
  if (json.out.size() == without_findings && host::exists(options.save_baseline)) return;
  json.close("\n]}\n");
  if (!host::append_to(options.save_baseline, json.out, options.write_timeout)) {
    result.errors.push_back(join({"cannot write the baseline ", options.save_baseline, ": ", std::strerror(errno)}));
  }
}

TENURE_DETAIL_CLOSE
