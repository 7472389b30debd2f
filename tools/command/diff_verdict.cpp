#include "diff_verdict.hpp"

#include <tenure/detail/growth/verdict.hpp>
#include <utility>

namespace tenure::tool {
namespace {

using detail::rise_from;

/// The verdict asks for three steps. So two intervals become four, by halves, with doubled amounts to keep them whole.
detail::live_series series_of(const std::vector<amount>& live, const std::vector<std::uint64_t>& cycles) {
  detail::live_series series;
  const auto add = [&](std::uint64_t cycle, const amount& now) {
    const amount before = series.empty() ? amount{} : series.back().live;
    if (now.count != before.count || now.bytes != before.bytes) series.push_back({cycle, now});
  };
  if (live.size() == 3) {
    for (std::size_t half = 0; half < 5; ++half) {
      const std::size_t a = half / 2, b = (half + 1) / 2;
      add(cycles[a] + cycles[b], {live[a].count + live[b].count, live[a].bytes + live[b].bytes});
    }
  } else {
    for (std::size_t at = 0; at < live.size(); ++at) add(cycles[at], live[at]);
  }
  return series;
}

amount most_of(const amount& a, const amount& b) noexcept {
  return {std::max(a.count, b.count), std::max(a.bytes, b.bytes)};
}

amount deepest_fall(const std::vector<amount>& live) {
  amount high, deepest;
  for (const amount& now : live) {
    high = most_of(high, now);
    deepest = most_of(deepest, rise_from(now, high));
  }
  return deepest;
}

bool are_alike(const amount& a, const amount& b) noexcept {
  return a.count <= 2 * b.count && b.count <= 2 * a.count && a.bytes <= 2 * b.bytes && b.bytes <= 2 * a.bytes;
}

/// The odds against a count's rise falling into steps as even as these by chance: those of a random cut of a length.
double odds_of_evenness(const std::vector<amount>& live) {
  std::uint64_t least = ~std::uint64_t{0}, most = 0;
  for (std::size_t at = 1; at < live.size(); ++at) {
    const std::uint64_t step = rise_from(live[at - 1], live[at]).count;
    least = std::min(least, step);
    most = std::max(most, step);
  }
  if (least == 0) return 1;
  const auto length = static_cast<double>(live.back().count - live.front().count - (live.size() - 2));
  double odds = 1;
  for (std::size_t cut = 1; cut + 1 < live.size(); ++cut)
    odds *= length / static_cast<double>(cut * (most - least + 1));
  return std::max(odds, 1.0);
}

/// Whether a rise over a few moments is more than a warm-up that has ended, or than chance. A site cannot show its own
/// noise in so few, but the others of its kind show the program's: what falls by chance also rises by chance.
bool is_convincing(const std::vector<amount>& live, const std::vector<amount>& falls) {
  constexpr std::uint64_t beyond_noise = 4;  // A rise of more than so many times a site's fall is not its like.
  constexpr double least_odds = 200;         // Against any of the like sites rising so.
  const amount total = rise_from(live.front(), live.back());
  const auto measure = total.count != 0 ? &amount::count : &amount::bytes;
  if (live.size() == 3 && !are_alike(rise_from(live[0], live[1]), rise_from(live[1], live[2]))) return false;
  if (total.bytes == 0 && live.back().bytes != 0) return false;

  double odds = odds_of_evenness(live);
  std::size_t rises = 0, pause = 0, longest_pause = 0;
  for (std::size_t at = 1; at < live.size(); ++at) {
    if (live[at].*measure > live[at - 1].*measure) {
      odds *= static_cast<double>(++rises + 1);  // N values in a random order rise throughout once in N! times.
      longest_pause = std::max(longest_pause, std::exchange(pause, 0));
    } else {
      if (live[at].*measure < live[at - 1].*measure) odds /= static_cast<double>(live.size());
      ++pause;
    }
  }
  if (rises < detail::many_steps && pause > longest_pause) return false;
  const auto like_sites = std::count_if(
      falls.begin(), falls.end(), [&](const amount& fall) { return beyond_noise * (fall.*measure) >= total.*measure; });
  return odds >= least_odds * static_cast<double>(like_sites);
}

}  // namespace

bool keeps_losing(const site_course& site) {
  if (site.lost.empty()) return false;
  const std::size_t middle = (site.lost.size() - 1) / 2;
  return site.lost.back().count > site.lost[middle].count && site.lost.back().count > site.lost[0].count + 1 &&
         site.live.back().count > site.live[middle].count;
}

std::vector<detail::trend_verdict> judge(const std::map<std::string, site_course>& sites,
                                         const std::vector<std::uint64_t>& cycles) {
  std::vector<detail::site_history> histories;
  std::map<std::pair<resource_class, std::string>, unsigned> kinds;
  std::map<unsigned, std::vector<amount>> falls;  // By kind.
  for (const auto& [key, site] : sites) {
    const auto kind = kinds.try_emplace({site.latest.resource, site.latest.name}, static_cast<unsigned>(kinds.size()));
    histories.push_back({kind.first->second, series_of(site.live, cycles), keeps_losing(site)});
    falls[histories.back().kind].push_back(deepest_fall(site.live));
  }
  std::vector<detail::trend_verdict> verdicts =
      detail::judge_growth(histories, detail::cycle_span::after(0, cycles.back() * (cycles.size() == 3 ? 2 : 1)));
  if (cycles.size() > detail::least_quiet_cycles) return verdicts;
  std::size_t at = 0;
  for (const auto& [key, site] : sites) {
    const detail::site_history& history = histories[at];
    detail::trend& shape = verdicts[at++].shape;
    if (shape == detail::trend::rising && !history.loses && !is_convincing(site.live, falls[history.kind]))
      shape = detail::trend::unclear;
  }
  return verdicts;
}

}  // namespace tenure::tool
