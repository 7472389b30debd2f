// Joins findings that a reader could not tell apart, and puts them in order.
#pragma once

#include <algorithm>
#include <tenure/detail/report/finding_list.hpp>
#include <tenure/detail/report/identity.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

inline void merge_into(finding_list& list, packed_finding& kept, packed_finding& twin) {
  add_to(kept.size, twin.size);
  for (packed_finding& each : twin.held) kept.held.push_back(std::move(each));
  finding &form = *kept.form, &other = *twin.form;
  kept.repeats = form.problem == problem::leak;
  add_growth(form, other);
  if (form.chain.empty() && !kept.is_shared) form.chain.swap(other.chain);
  if (form.vtable != other.vtable) list.set(kept, &finding::vtable, std::uintptr_t{0});
}

/// Whether it fails for what a single call has left, which is often harmless.
inline bool is_single(const packed_finding& found) noexcept {
  return found.fails && found.form->problem == problem::leak && !found.repeats;
}

/// Whether something fails besides what single calls have left.
inline bool has_worse_than_singles(const finding_list& findings) noexcept {
  for (const packed_finding& each : findings.all) {
    if (each.fails && !is_single(each)) return true;
  }
  return false;
}

/// Failing ones first, then by bytes and count, with what they hold.
inline void sort_findings(std::vector<packed_finding>& findings, bool singles_last = false) {
  if (findings.size() < 2) return;
  std::vector<amount> totals(findings.size());
  std::vector<std::uint64_t> order(findings.size());
  packed_finding* const all = findings.data();
  amount* const total = totals.data();
  for (std::size_t at = 0; at < findings.size(); ++at) add_to(total[order[at] = at] = held_by(all[at]), all[at].size);
  std::sort(order.data(), order.data() + order.size(), [&](std::uint64_t a, std::uint64_t b) {
    if (all[a].fails != all[b].fails) return all[a].fails;
    if (singles_last && is_single(all[a]) != is_single(all[b])) return is_single(all[b]);
    return is_larger(total[a], total[b]) || (!is_larger(total[b], total[a]) && a < b);
  });
  // In place, one cycle of the order at a time.
  for (std::size_t first = 0; first < order.size(); ++first) {
    for (std::size_t at = first, from; (from = static_cast<std::size_t>(std::exchange(order[at], at))) != first;
         at = from) {
      if (from == at) break;
      std::swap(all[at], all[from]);
    }
  }
}

/// Fills in `lead` and `id` too, and sorts what each holds.
inline void merge_and_identify(finding_list& list, std::vector<packed_finding>& findings, const ownership& owner) {
  key_index places;
  remove_where(findings, [&](packed_finding& each) {
    const finding found = list.open(each);
    const std::size_t distinct = places.size(), place = findings.size() > 1 ? places.number(appearance_of(found)) : 0;
    if (place != distinct) {
      merge_into(list, findings[place], each);
      return true;
    }
    each.lead = lead_of(found.stack, owner) & 0xfffffff;
    each.id = id_of(found, owner);
    each.has_id = true;
    return false;
  });
  for (packed_finding& each : findings) {
    merge_and_identify(list, each.held, owner);
    sort_findings(each.held);
  }
}

TENURE_DETAIL_CLOSE
