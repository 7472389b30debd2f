// Lets old findings pass, and records them for later runs.
#pragma once

#include <tenure/detail/report/identity.hpp>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/tally.hpp>
#include <tenure/detail/suppress/baseline_file.hpp>
#include <tenure/detail/suppress/suppressor.hpp>

TENURE_DETAIL_OPEN(detail)

constexpr unsigned baseline_limit_mib = 256;

TENURE_DETAIL_PER_MODULE inline lasting_list<input_file<baseline_list>> baseline_files;

/// What a baseline compares: the count or, for growth, the count per thousand cycles.
inline std::uint64_t baseline_measure(const packed_finding& found) noexcept {
  if (found.form->problem != problem::growth) return found.size.count;
  return found.form->count_per_cycle > 0 ? static_cast<std::uint64_t>(found.form->count_per_cycle * 1000) : 0;
}

/// Lazy set-up leaks in whichever test needs it first, so its id depends on the order of the tests. Its site does not.
inline bool is_judged_by_site(const report& result, const finding& found) {
  bool is_in_test = kind_of(result) == check_kind::scope;
  for (const frame& call : found.stack)
    is_in_test = is_in_test ||
                 starts_with_one_of(call.function, "testing::Test::Run( doctest::Context::run( Catch::RunContext::");
  return is_in_test && found.problem == problem::leak && !found.stack.empty() &&
         !found.stack[found.lead].function.empty();
}

/// Counts what this process has had from a site, with the most that any check found of each id. Returns that sum if an
/// id that the baseline lacks is part of it, or else 0.
inline std::uint64_t count_at_site(std::uint64_t site, std::uint64_t id, bool is_known, std::uint64_t count) {
  process_tally seen;
  const std::uint64_t more = excess(count, seen[id]);
  seen[id] += more;
  const std::uint64_t total = seen[~site] += more;
  return (seen[site] |= is_known ? 0 : 1) != 0 ? total : 0;
}

/// Findings that share an id are judged together: all go if the baseline has as many, and otherwise all stay.
inline void apply_baseline(report& result, finding_list& findings, const char* path) {
  if (*path == '\0') return;
  std::string error;
  const baseline_list* allowed =
      load_input(baseline_files, path, "baseline", baseline_limit_mib, parse_baseline, error);
  if (allowed == nullptr) result.errors.push_back(error);
  if (allowed == nullptr || findings.all.empty()) return;

  key_map totals;
  for (const packed_finding& each : findings.all) {
    if (each.fails) totals[each.id] += baseline_measure(each);
  }
  amount use;
  const std::size_t count = findings.all.size();
  remove_where(findings.all, [&](packed_finding& packed) {
    if (!packed.fails) return false;
    const finding found = findings.open(packed);
    const std::uint64_t id = packed.id;
    const std::uint64_t* before = allowed->find(id);
    std::uint64_t now = before != nullptr ? totals[id] : 0;
    // Which member leads a cycle depends on which stack has been stored for longer.
    for (const packed_finding& member : packed.held) {
      if (before == nullptr && member.form->cycle && (before = allowed->find(member.id)) != nullptr)
        now = totals[id] + totals[member.id];
    }
    const bool by_site = is_judged_by_site(result, found);
    const std::uint64_t site = by_site ? site_id_of(found) : 0;
    if (const std::uint64_t* at_site = by_site ? allowed->find(~site) : nullptr) {
      const std::uint64_t sum = count_at_site(site, id, before != nullptr, totals[id]);
      if (before == nullptr || sum > *at_site) {
        before = at_site;
        now = sum;
      }
    }
    if (before == nullptr) return false;
    // A rate depends a little on how many cycles were run.
    const bool is_rate = found.problem == problem::growth;
    if (now <= *before + (is_rate ? *before / 4 : 0)) {
      take_out_with_held(result, packed, use);
      return true;
    }
    const auto shown = [&](std::uint64_t measure) {
      return fraction(static_cast<double>(measure) / (is_rate ? 1000 : 1), 3);
    };
    findings.set_text(packed, &finding::reason,
                      join({"the baseline allows ", shown(*before), is_rate ? " per cycle" : "",
                            " from here, and now there are ", shown(now)}));
    return false;
  });
  if (findings.all.size() != count) result.suppressions.push_back({"baseline", use, path});
}

/// Appends a report with only what a baseline needs. Each check does so, since a leak that fails a test is not in the
/// report at exit.
inline void save_baseline(report& result, finding_list& findings, const settings& options) {
  if (options.save_baseline[0] == '\0') return;
  report_json json;
  json.open_report();
  json.open("findings", "[");
  const std::size_t without_findings = json.out.size();
  for (const packed_finding& each : findings.all) {
    if (!each.fails) continue;
    const finding found = findings.open(each);
    json.open_line(" ");
    json.text("id", found.id);
    json.raw("size", join({"{\"count\": ", decimal(found.size.count), "}"}));
    if (found.problem == problem::growth) {
      json.text("problem", word_for(found.problem));
      json.raw("count_per_cycle", fraction(found.count_per_cycle, 3));
    }
    json.text("site", found.stack.empty() ? found.name : short_name(found.stack[found.lead].function));
    if (is_judged_by_site(result, found)) json.text("site_id", in_base(site_id_of(found), 16, 16));
    json.close("}");
  }
  if (json.out.size() == without_findings && host::exists(options.save_baseline)) return;
  json.close("\n]}\n");
  if (!host::append_to(options.save_baseline, json.out, options.write_timeout)) {
    result.errors.push_back(join({"cannot write the baseline ", options.save_baseline, ": ", std::strerror(errno)}));
  }
}

TENURE_DETAIL_CLOSE
