// Which sites grow, given the series of all, and when enough cycles have been seen. Pure functions.
#pragma once

#include <tenure/detail/growth/trend.hpp>

TENURE_DETAIL_OPEN(detail)

struct site_history {
  unsigned kind = 0;  // Only sites of one kind can hand resources to each other.
  live_series series;
  bool loses = false;  // A scan found that recent cycles lost some for good.
};

/// The cycle after which to count next. Each of the first 128 is counted, and then about 64 in each doubling, since a
/// count takes time in proportion to what is live. The stride wavers, so that it keeps step with no period.
inline std::uint64_t next_counted_cycle(std::uint64_t cycle, std::uint64_t warm_up) noexcept {
  const std::uint64_t stride = (cycle < warm_up ? cycle : cycle - warm_up) / 64;
  const std::uint64_t next =
      cycle + (stride < 2 ? 1 : stride / 2 + (cycle * 0x9e3779b97f4a7c15U >> 40U) % (stride + 1));
  return cycle < warm_up ? std::min(next, warm_up) : next;
}

/// Whether a run may end as far as this site goes. A noisy one needs the cycles in which a leak of one in ten would
/// climb out of its noise.
inline bool has_settled(const trend_verdict& verdict, cycle_span span, std::uint64_t quiet_cycles) noexcept {
  if (verdict.last_step == 0 && verdict.noise == 0) return true;
  return verdict.at_rest && span.end >= verdict.last_step + quiet_cycles + 40 * verdict.noise;
}

namespace growth_rules {

inline std::uint64_t distance(std::uint64_t a, std::uint64_t b) noexcept { return std::max(a, b) - std::min(a, b); }

/// Whether they differ by at most one part in `parts`.
inline bool about_equal(std::uint64_t a, std::uint64_t b, unsigned parts) noexcept {
  return a != 0 && b != 0 && distance(a, b) <= std::max(a, b) / parts;
}

/// Whether `gained` may be the entries that replaced `given_up`. A steady rise beside a steady fall may as well be a
/// leak beside a queue that drains, so it also takes a like size, which descriptors and threads do not have.
inline bool replaces(const amount& gained, const amount& given_up, bool steady) noexcept {
  return about_equal(gained.count, given_up.count, 10) && (!steady || about_equal(gained.bytes, given_up.bytes, 4));
}

/// A full cache whose entries come from several sites: what some gain, others steadily lose.
inline void excuse_trades(const std::vector<site_history>& sites, unsigned kind, cycle_span span,
                          std::vector<trend_verdict>& verdicts) {
  const auto gain = [&](std::size_t at) { return rise_between(sites[at].series, span.last(2), span.end); };
  const auto is_suspect = [&](std::size_t at) {
    return sites[at].kind == kind && !sites[at].loses && verdicts[at].shape != trend::level && gain(at).count != 0;
  };
  amount gained, given_up;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    if (is_suspect(at)) {
      add_to(gained, gain(at));
    } else if (sites[at].kind == kind && verdicts[at].noise != 0 &&
               staircase(sites[at].series, &amount::count, span, true).steps() >= many_steps) {
      add_to(given_up, rise_between(sites[at].series, span.end, span.last(2)));
    }
  }
  // What was given up pays only once: for all that gain, or for one that it fits far better, beside a leak.
  const auto pays_for = [&](const amount& part, std::size_t at) {
    return is_suspect(at) && replaces(part, given_up, verdicts[at].shape == trend::rising);
  };
  std::size_t fitting = 0, fits = 0;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    if (!pays_for(gain(at), at)) continue;
    if (about_equal(gained.count, given_up.count, 10) &&
        10 * distance(gain(at).count, given_up.count) >= distance(gained.count, given_up.count)) {
      continue;
    }
    fitting = at;
    ++fits;
  }
  for (std::size_t at = 0; at < sites.size(); ++at) {
    if (fits == 1 ? at == fitting : pays_for(gained, at)) verdicts[at].shape = trend::level;
  }
}

inline live_series sum_of(const live_series& a, const live_series& b) {
  live_series sum;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    constexpr std::uint64_t never = ~std::uint64_t{0};
    const std::uint64_t cycle = std::min(i < a.size() ? a[i].cycle : never, j < b.size() ? b[j].cycle : never);
    if (i < a.size() && a[i].cycle == cycle) ++i;
    if (j < b.size() && b[j].cycle == cycle) ++j;
    sum.push_back({cycle, i != 0 ? a[i - 1].live : amount{}});
    if (j != 0) add_to(sum.back().live, b[j - 1].live);
  }
  return sum;
}

/// Whether the site has one buffer at times and none at others.
inline bool passes_a_buffer_on(const site_history& site, const trend_verdict& verdict) noexcept {
  constexpr std::size_t most_changes = 32;
  for (const series_point& point : site.series) {
    if (point.live.count > 1) return false;
  }
  return verdict.noise != 0 && site.series.size() <= most_changes;
}

/// Growth that no site shows alone: a leak that is reached by many paths, or a vector that several lines append to,
/// whose buffer belongs to whichever made it grow last.
inline void catch_spread_growth(const std::vector<site_history>& sites, unsigned kind, cycle_span span,
                                std::vector<trend_verdict>& verdicts) {
  const auto is_part = [&](std::size_t at) {
    return sites[at].kind == kind && verdicts[at].shape != trend::rising && !verdicts[at].at_rest &&
           verdicts[at].steps < many_steps && (verdicts[at].noise == 0 || passes_a_buffer_on(sites[at], verdicts[at]));
  };
  live_series sum;
  amount given_up;
  bool buffer_moves = false;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    const live_series& series = sites[at].series;
    const bool passes_on = sites[at].kind == kind && passes_a_buffer_on(sites[at], verdicts[at]);
    // A site that only gives back what it had before may have nothing to do with the rest, and would mask them.
    if (passes_on && series[series.size() - 2].cycle <= span.start) {
      add_to(given_up, rise_between(series, span.end, span.last(2)));
    } else if (passes_on || is_part(at)) {
      sum = sum_of(sum, series);
    }
    buffer_moves = buffer_moves || passes_on;
  }
  const trend_verdict together = judge_series(sum, span);
  const bool is_one_buffer = buffer_moves && rise_between(sum, span.start, span.end).count <= 1;
  if (together.shape != trend::rising || (together.steps < many_steps && !is_one_buffer)) return;
  if (replaces(rise_between(sum, span.last(2), span.end), given_up, true)) return;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    const amount rise = rise_between(sites[at].series, span.start, span.end);
    if (is_part(at) && !is_nothing(rise)) verdicts[at].shape = trend::rising;
  }
}

}  // namespace growth_rules

/// One verdict for each site.
inline std::vector<trend_verdict> judge_growth(const std::vector<site_history>& sites, cycle_span span) {
  std::vector<trend_verdict> verdicts;
  for (const site_history& site : sites) {
    verdicts.push_back(judge_series(site.series, span));
    if (site.loses) verdicts.back().shape = trend::rising;
  }
  key_map restless_kinds;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    if (verdicts[at].at_rest || restless_kinds.add(sites[at].kind, at) != at) continue;
    growth_rules::catch_spread_growth(sites, sites[at].kind, span, verdicts);
    growth_rules::excuse_trades(sites, sites[at].kind, span, verdicts);
  }
  return verdicts;
}

/// How many sites need more cycles. One that loses what it acquires needs none.
inline std::size_t unsettled_sites(const std::vector<site_history>& sites, cycle_span span,
                                   std::uint64_t quiet_cycles) {
  std::size_t count = 0;
  for (const site_history& site : sites) {
    count += site.loses || has_settled(judge_series(site.series, span), span, quiet_cycles) ? 0U : 1U;
  }
  return count;
}

TENURE_DETAIL_CLOSE
