// Defines what <tenure/snapshot.hpp> declares.
#pragma once

#include <memory>
#include <tenure/detail/check/inventory.hpp>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/snapshot.hpp>

TENURE_DETAIL_OPEN(detail)

struct counted_moment {
  inventory counted;
  std::uint64_t rss = memory_in_use().resident;
};

TENURE_DETAIL_API counted_moment* count_moment() noexcept {
  std::unique_ptr<counted_moment> moment;
  const bool counted = as_internal_work([&] {
    moment = std::make_unique<counted_moment>();
    moment->counted.count();
  });
  return counted ? moment.release() : nullptr;
}

TENURE_DETAIL_API void discard(counted_moment* moment) noexcept { delete moment; }

inline void say_snapshot_is_empty(report& result) {
  add_once(result.gaps, "a snapshot is empty: it was moved from, or there was no memory to take it");
}

TENURE_DETAIL_API report list_moment(const counted_moment* moment) {
  return counted_check(check_kind::snapshot, [&](registry& state, report& result) {
    if (moment == nullptr) return say_snapshot_is_empty(result);
    list_sites(state, moment->counted, result);
    result.rss_before = result.rss_after = moment->rss;
  });
}

TENURE_DETAIL_API report compare_moments(const counted_moment* earlier, const counted_moment* later) {
  return counted_check(check_kind::difference, [&](registry& state, report& result) {
    if (earlier == nullptr || later == nullptr) return say_snapshot_is_empty(result);
    const std::vector<live_site>& known = earlier->counted.sites();
    key_index places;
    for (const live_site& site : known) places.number(site.fingerprint);
    for (const live_site& site : later->counted.sites()) {
      const std::size_t place = places.number(site.fingerprint);
      const amount before = place < known.size() ? known[place].live : amount{};
      const amount rise = rise_from(before, site.live);
      if (site.live.bytes < before.bytes || is_nothing(rise)) continue;
      result.findings.push_back(finding_for_site(state, site.type, site.stack, rise));
    }
    const auto total = [](const counted_moment* moment) {
      return phrase::bytes_in(moment->counted.total(), "resource");
    };
    result.notes.push_back(join({"all that is live went from ", total(earlier), " to ", total(later)}));
    result.rss_before = earlier->rss;
    result.rss_after = later->rss;
  });
}

TENURE_DETAIL_CLOSE
