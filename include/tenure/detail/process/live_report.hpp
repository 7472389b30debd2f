// The report on a program that goes on: what it has lost, all else that is live, and what keeps the largest alive.
#pragma once

#include <tenure/detail/check/chains.hpp>
#include <tenure/detail/check/inventory.hpp>
#include <tenure/detail/process/marker.hpp>

TENURE_DETAIL_OPEN(detail)

namespace live_report {

/// Takes the page faults before the program is held up.
inline void make_room(thread_state& own, pointer_trace& trace) noexcept {
  const std::int64_t blocks = section(own).state().cohorts.count({1, 0}).count[block_tally];
  if (blocks > 0 && trace.resize(static_cast<std::size_t>(blocks + blocks / 8)))
    fill_pages(trace.begin(), trace.size() * sizeof trace[0]);
  trace.clear();
}

inline void add_by_site(const std::vector<finding>& findings, key_map& counts, key_map& bytes) {
  for (const finding& found : findings) {
    if (found.problem != problem::leak) continue;
    const std::uint64_t site = finding_fingerprint(found.name, found.stack);
    counts[site] += found.size.count;
    bytes[site] += found.size.bytes;
    add_by_site(found.held, counts, bytes);
  }
}

struct listed_site {
  const live_site* site;
  std::size_t place;  // Of its finding.
};

/// Adds what the scan has no finding for. A census takes no pause, and whatever was lost is still there for it.
inline std::vector<listed_site> list_the_rest(registry& state, const inventory& counted, report& result) {
  key_map counts, bytes;
  add_by_site(result.findings, counts, bytes);
  std::vector<listed_site> listed;
  result.reachable = {};
  for (const live_site& site : counted.sites()) {
    finding found = finding_for_site(state, site.type, site.stack, {});
    const std::uint64_t key = finding_fingerprint(found.name, found.stack);
    found.size = rise_from({counts[key], bytes[key]}, site.live);
    if (found.size.count == 0) continue;
    if (site.detail != nullptr) found.detail = site.detail;
    if (site.type == descriptor_type) {
      const auto newest = static_cast<int>(site.newest.get());
      if (site.stack == 0 && found.size.count == 1 && !is_open(newest)) continue;  // It was being closed.
      found.detail = descriptor_name(newest).data;
    }
    add_to(result.reachable, found.size);
    listed.push_back({&site, result.findings.size()});
    result.findings.push_back(std::move(found));
  }
  return listed;
}

/// Asks about blocks from the middle of each site: its first and its latest often have a holder of their own. It asks
/// about several, since one may be lost, or freed meanwhile.
inline void find_chains(const std::vector<listed_site>& listed, report& result, pointer_trace& trace) {
  constexpr std::size_t most_sites = 20, samples = 3;
  constexpr std::uint64_t quarters[samples] = {2, 1, 3};
  std::vector<std::uint64_t> order;
  for (std::size_t at = 0; at < listed.size(); ++at) {
    const finding& found = result.findings[listed[at].place];
    if (found.size.bytes != 0 && found.resource != resource_class::key) order.push_back(at);
  }
  const auto bytes_of = [&](std::uint64_t at) { return result.findings[listed[at].place].size.bytes; };
  std::sort(order.data(), order.data() + order.size(),
            [&](std::uint64_t a, std::uint64_t b) { return bytes_of(a) > bytes_of(b); });
  order.resize(std::min(order.size(), most_sites));
  key_index ranks;
  for (const std::uint64_t at : order)
    ranks.number(std::uint64_t{listed[at].site->type} << 32 | listed[at].site->stack);
  std::uint64_t seen[most_sites] = {};
  page_vector<std::uintptr_t> targets;
  if (!targets.resize(order.size() * samples)) return;
  for_each_live([&](const live_record& each) {
    const std::size_t rank = ranks.number(std::uint64_t{each.type} << 32 | each.stack);
    if (rank >= order.size()) return;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      if (seen[rank] <= listed[order[rank]].site->live.count * quarters[sample] / 4)
        targets[rank * samples + sample] = each.address;
    }
    ++seen[rank];
  });
  for (std::size_t at = 0; at < targets.size(); ++at) {
    std::vector<chain_link>& chain = result.findings[listed[order[at / samples]].place].chain;
    page_vector<std::uintptr_t> one;  // At a time, since a chain through a list can be as long as the heap is large.
    if (chain.empty() && one.push_back(targets[at])) chain.swap(chains_to(one, 0, &trace)[0]);
  }
}

/// Descriptors have no size, so they come last among the findings.
inline void note_short_descriptors(report& result) {
  const finding* most = nullptr;
  std::uint64_t open = 0;
  for (const finding& found : result.findings) {
    if (found.resource != resource_class::descriptor || found.problem != problem::leak) continue;
    open += found.size.count;
    if (most == nullptr || found.size.count > most->size.count) most = &found;
  }
  const std::uint64_t limit = stand_in::descriptor_limit();
  if (most == nullptr || open < limit / 2) return;
  result.notes.push_back(join({"descriptors are running out: the limit is ", decimal(limit), ", and ",
                               phrase::origin(*most), " has left ", phrase::what_is(*most)}));
}

}  // namespace live_report

/// `resume_pc` is as for gather_roots.
inline report check_running_program(std::uintptr_t resume_pc) {
  return make_check(check_kind::snapshot, [&](thread_state& own, report& result) {
    registry& state = *own.home;
    pointer_trace trace;
    live_report::make_room(own, trace);
    draft_check(own, {check_kind::snapshot, {1, 0}, resume_pc, false, check_rules::interrupted, nullptr, &trace},
                result);
    trace.sort();
    inventory counted;
    counted.count();
    result.rss_before = result.rss_after = memory_in_use().resident;
    live_report::find_chains(live_report::list_the_rest(state, counted, result), result, trace);
    finish_counted_check(state, result);
    live_report::note_short_descriptors(result);
  });
}

TENURE_DETAIL_CLOSE
