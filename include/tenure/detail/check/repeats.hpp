// Tells leaks that recur from what a single call has left.
#pragma once

#include <tenure/detail/report/identity.hpp>
#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/report/tally.hpp>

TENURE_DETAIL_OPEN(detail)

inline std::uint64_t site_key(const finding& found) {
  text_hash hash;
  hash.add(found.name);
  for (std::size_t at = 0, end = site_depth(found); at < end; ++at) add_position(hash, found.stack[at]);
  return hash.value();
}

/// A site also repeats if it has another finding, or had one in an earlier check that `settles`, such as a test's.
inline void mark_repeated_sites(finding_list& findings, bool settles) {
  const auto is_failing_leak = [](const packed_finding& each) {
    return each.fails && each.form->problem == problem::leak;
  };
  std::vector<std::uint64_t> sites;
  key_map in_report;
  for (const packed_finding& each : findings.all) {
    if (is_failing_leak(each)) ++in_report[sites.emplace_back(site_key(findings.open(each)))];
  }
  if (sites.empty()) return;
  process_tally earlier;
  const std::uint64_t* site = sites.data();
  for (packed_finding& each : findings.all) {
    if (!is_failing_leak(each)) continue;
    each.repeats = each.repeats || in_report[*site] + earlier[*site] > 1;
    if (settles) earlier[*site] = 1;
    ++site;
  }
}

/// Applies fail_on=repeats.
inline void spare_singles(finding_list& findings) {
  for (packed_finding& found : findings.all) {
    if (!is_single(found)) continue;
    found.fails = false;
    findings.set_text(found, &finding::reason, "a single call left it, and fail_on=repeats");
    for (packed_finding& each : found.held) each.fails = false;
  }
}

TENURE_DETAIL_CLOSE
