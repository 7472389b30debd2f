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
inline void mark_repeated_sites(std::vector<finding>& findings, bool settles) {
  key_map in_report;
  for (const finding& found : findings) {
    if (found.fails && found.problem == problem::leak) ++in_report[site_key(found)];
  }
  if (in_report.size() == 0) return;
  process_tally earlier;
  for (finding& found : findings) {
    if (!found.fails || found.problem != problem::leak) continue;
    const std::uint64_t site = site_key(found);
    found.repeats = found.repeats || in_report[site] + earlier[site] > 1;
    if (settles) earlier[site] = 1;
  }
}

/// Applies fail_on=repeats.
inline void spare_singles(std::vector<finding>& findings) {
  for (finding& found : findings) {
    if (!is_single(found)) continue;
    found.fails = false;
    found.reason = "a single call left it, and fail_on=repeats";
    for (finding& each : found.held) each.fails = false;
  }
}

TENURE_DETAIL_CLOSE
