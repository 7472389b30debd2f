// Whether what is live at one site keeps rising. A pure function of its series.
#pragma once

#include <tenure/detail/report/merge.hpp>

TENURE_DETAIL_OPEN(detail)

struct series_point {
  std::uint64_t cycle;
  amount live;
};

/// What was live after each cycle at which it was seen to have changed. Nothing was before the first.
using live_series = std::vector<series_point>;

inline amount live_at(const live_series& series, std::uint64_t cycle) noexcept {
  const series_point* const first = series.data();
  const series_point* const after =
      std::partition_point(first, first + series.size(), [&](const series_point& each) { return each.cycle <= cycle; });
  return after == first ? amount{} : after[-1].live;
}

inline amount rise_between(const live_series& series, std::uint64_t from, std::uint64_t to) noexcept {
  return rise_from(live_at(series, from), live_at(series, to));
}

/// The cycles that a verdict is about: those after `start`, up to `end`.
struct cycle_span {
  std::uint64_t start, end;

  /// The first sixteenth counts as warm-up too. What is left shows a doubling buffer four times.
  static cycle_span after(std::uint64_t warm_up, std::uint64_t cycles) noexcept {
    return {std::min(std::max(warm_up, cycles / 16), cycles), cycles};
  }
  std::uint64_t last(unsigned part) const noexcept { return end - (end - start) / part; }
};

/// Fewer quiet cycles than this say nothing about a leak in one cycle of ten.
constexpr std::uint64_t least_quiet_cycles = 30;

/// From this many steps on, their rhythm means something.
constexpr std::size_t many_steps = 8;

enum class trend : std::uint8_t { level, unclear, rising };

struct trend_verdict {
  trend shape = trend::level;
  bool at_rest = true;          // More cycles are not expected to change `shape` from level.
  std::uint64_t last_step = 0;  // The cycle, or 0.
  std::size_t steps = 0;
  std::uint64_t noise = 0;  // In resources.
};

/// The count or the bytes of a series, as the steps by which it climbed. Its noise is the deepest fall that it ever
/// took, and only a climb well beyond that is a step. So a sawtooth or a busy queue has no steps, and a leak among
/// them has.
class staircase {
 public:
  staircase(const live_series& series, std::uint64_t amount::*measure, cycle_span span, bool downwards = false)
      : series_(series), measure_(measure), span_(span), flip_(downwards ? ~std::uint64_t{0} : 0) {
    std::uint64_t high = at(span.start), level = high;
    for (const series_point& point : series) {
      if (point.cycle <= span.start) continue;
      high = std::max(high, value(point.live));
      noise_ = std::max(noise_, high - value(point.live));
    }
    for (const series_point& point : series) {
      if (point.cycle <= span.start || excess(value(point.live), level) <= margin()) continue;
      level = value(point.live);
      if (!steps_.empty()) longest_pause_ = std::max(longest_pause_, point.cycle - steps_.back());
      steps_.push_back(point.cycle);
    }
  }

  std::size_t steps() const noexcept { return steps_.size(); }
  std::uint64_t noise() const noexcept { return noise_; }
  std::uint64_t last_step() const noexcept { return steps_.empty() ? 0 : steps_.back(); }

  /// A buffer that doubles is quiet for as long as it has lived, so twice that is asked for.
  bool at_rest() const noexcept { return span_.end >= 3 * last_step(); }

  trend shape() const noexcept {
    if (at_rest()) return trend::level;
    const std::uint64_t quiet = span_.end - last_step();
    const bool one_burst = at(span_.start) == 0 && quiet >= 4 * (last_step() - steps_[0]);
    if (one_burst && quiet >= least_quiet_cycles) return trend::level;
    if (steps() < 3) return is_slight(span_.last(2)) ? trend::level : trend::unclear;
    if (quiet > 4 * longest_pause_) {
      const bool stopped = steps() >= many_steps && quiet >= std::max(span_.end / 8, least_quiet_cycles);
      return stopped || is_slight(span_.start) ? trend::level : trend::unclear;
    }
    if (keeps_its_pace() || ends_steadily()) return trend::rising;
    return is_slight(span_.last(4)) ? trend::level : trend::unclear;
  }

 private:
  std::uint64_t value(const amount& live) const noexcept { return live.*measure_ ^ flip_; }
  std::uint64_t at(std::uint64_t cycle) const noexcept { return value(live_at(series_, cycle)); }
  std::uint64_t margin() const noexcept { return noise_ + noise_ / 2; }
  std::uint64_t rise(std::uint64_t from, std::uint64_t to) const noexcept { return excess(at(to), at(from)); }
  double pace(std::uint64_t from, std::uint64_t to) const noexcept {
    return static_cast<double>(rise(from, to)) / static_cast<double>(to - from);
  }

  /// Whether what came since `from` is noise, or the last hundredth of a cache that fills at random. Being early in a
  /// pause does not make it slight, so at least the last step counts.
  bool is_slight(std::uint64_t from) const noexcept {
    return rise(std::min(from, last_step() - 1), span_.end) <= std::max(noise_, rise(0, span_.end) / 100);
  }

  /// Measured from step to step, so that it holds for a buffer that doubles. A few steps on top of much more are a
  /// high-water mark.
  bool keeps_its_pace() const noexcept {
    if (steps() < many_steps && rise(span_.start, span_.end) < rise(0, span_.end) / 2) return false;
    std::uint64_t middle = steps_[0];
    for (const std::uint64_t step : steps_) middle = step <= last_step() / 2 ? step : middle;
    return 2 * pace(middle, last_step()) >= pace(span_.start, middle);
  }

  /// A slow leak that follows the filling of a cache at the same site.
  bool ends_steadily() const noexcept {
    if (steps() < many_steps || steps_[steps() - many_steps] <= span_.last(4)) return false;
    return pace(span_.last(4), span_.end) >= 0.75 * pace(span_.last(2), span_.last(4));
  }

  const live_series& series_;
  std::uint64_t amount::*measure_;
  cycle_span span_;
  std::uint64_t flip_, noise_ = 0, longest_pause_ = 0;
  std::vector<std::uint64_t> steps_;
};

/// The worse of what the count and the bytes say.
inline trend_verdict judge_series(const live_series& series, cycle_span span) {
  if (series.empty() || series.back().cycle <= span.start) return {};
  const staircase count(series, &amount::count, span), bytes(series, &amount::bytes, span);
  constexpr std::uint64_t resized_buffer = 8;  // Noise in bytes alone cannot be put in resources.

  return {std::max(count.shape(), bytes.shape()), count.at_rest() && bytes.at_rest(),
          std::max(count.last_step(), bytes.last_step()), std::max(count.steps(), bytes.steps()),
          count.noise() == 0 && bytes.noise() != 0 ? resized_buffer : count.noise()};
}

TENURE_DETAIL_CLOSE
