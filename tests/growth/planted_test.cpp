// Simulates a thousand programs, counts them as check_growth would, and compares the verdicts with what was planted.
#include <doctest/doctest.h>

#include <functional>
#include <random>
#include <tenure/detail/growth/verdict.hpp>

using namespace tenure::detail;
using std::uint64_t;
using tenure::amount;

namespace {

constexpr uint64_t warm_up = 2, min_cycles = 100, max_cycles = 10000;

/// Changes what is live at two sites by one cycle. Most use only the first.
using behaviour = std::function<void(uint64_t cycle, amount& first, amount& second)>;

class program_maker {
 public:
  explicit program_maker(uint64_t seed) : random_(seed) {}

  /// Unlike the standard distributions, the same with every library.
  uint64_t between(uint64_t least, uint64_t most) { return least + random_() % (most - least + 1); }

  behaviour innocent(uint64_t sort) {
    const uint64_t size = between(8, 500), few = between(1, 40), many = between(50, 1000),
                   long_time = between(50, 7500);
    const auto blocks = [=](uint64_t count) { return amount{count, count * size}; };
    switch (sort) {
      case 0:  // Warm-up.
        return [=](uint64_t cycle, amount& live, amount&) {
          live = blocks(many * std::min<std::uint64_t>(cycle, few % 5 + 1));
        };
      case 1:  // Late set-up.
        return [=](uint64_t cycle, amount& live, amount&) { live = blocks(cycle > long_time ? few : 0); };
      case 2:  // A busy queue.
        return
            [this, blocks, few](uint64_t, amount& live, amount&) { live = blocks(between(0, few) + between(0, few)); };
      case 3:  // A detached thread that is sometimes still ending.
        return [this, blocks, few](uint64_t, amount& live, amount&) { live = blocks(between(0, few) == 0 ? 1 : 0); };
      case 4:  // A cache with a bound.
        return [=](uint64_t cycle, amount& live, amount&) { live = blocks(std::min<std::uint64_t>(cycle, long_time)); };
      case 5:  // One that is emptied when full.
        return [=](uint64_t cycle, amount& live, amount&) { live = blocks(cycle % (4 * many)); };
      case 6:  // One with a fixed set of keys, asked at random.
        return [this, blocks, many](uint64_t, amount& live, amount&) {
          if (between(1, many) > live.count) live = blocks(live.count + 1);
        };
      case 7:  // One that two sites fill, and that evicts at random.
        return [this, blocks, many](uint64_t, amount& first, amount& second) {
          if (first.count + second.count == many) --(between(1, many) <= first.count ? first : second).count;
          ++(between(0, 1) == 0 ? first : second).count;
          first = blocks(first.count);
          second = blocks(second.count);
        };
      case 8:  // A string that is replaced by one of another length.
        return [this, many](uint64_t, amount& live, amount&) { live = {1, between(1, many)}; };
      default:  // A vector that doubles up to a bound.
        return [=](uint64_t cycle, amount& live, amount&) {
          double_to(live, std::min<std::uint64_t>(cycle, 2 * many) * size);
        };
    }
  }

  behaviour leak(uint64_t sort) {
    const uint64_t size = between(1, 500), period = between(1, 10), noise = between(1, 30);
    const auto blocks = [=](uint64_t count) { return amount{count, count * size}; };
    switch (sort) {
      case 0: return [=](uint64_t cycle, amount& live, amount&) { live = blocks(cycle / period); };
      case 1:
        return [this, blocks, period](uint64_t, amount& live, amount&) {
          if (between(1, period) == 1) live = blocks(live.count + 1);
        };
      case 2: return [=](uint64_t cycle, amount& live, amount&) { double_to(live, (cycle / period + 1) * size); };
      case 3:  // At the site of a busy queue.
        return [this, blocks, period, noise](uint64_t cycle, amount& live, amount&) {
          live = blocks(cycle / period + between(0, noise));
        };
      default:  // At the site of a cache.
        return [=](uint64_t cycle, amount& live, amount&) {
          live = blocks(cycle / period + std::min<std::uint64_t>(cycle, 100 * noise));
        };
    }
  }

 private:
  static void double_to(amount& buffer, uint64_t bytes) {
    for (buffer = {1, std::max<std::uint64_t>(buffer.bytes, 1)}; buffer.bytes < bytes;) buffer.bytes *= 2;
  }

  std::mt19937_64 random_;
};

/// Two for each behaviour.
std::vector<trend_verdict> run(const std::vector<behaviour>& program) {
  std::vector<amount> live(2 * program.size());
  std::vector<site_history> sites(live.size());
  for (uint64_t cycle = 1, next_count = 1, next_look = warm_up + min_cycles;; ++cycle) {
    for (std::size_t at = 0; at < program.size(); ++at) program[at](cycle, live[2 * at], live[2 * at + 1]);
    if (cycle < next_count && cycle < max_cycles) continue;
    next_count = next_counted_cycle(cycle, warm_up);
    for (std::size_t at = 0; at < sites.size(); ++at) {
      const amount before = live_at(sites[at].series, cycle);
      if (before.count != live[at].count || before.bytes != live[at].bytes)
        sites[at].series.push_back({cycle, live[at]});
    }
    if (cycle < next_look && cycle < max_cycles) continue;
    next_look = cycle + cycle / 8;
    const cycle_span span = cycle_span::after(warm_up, cycle);
    if (cycle == max_cycles || unsettled_sites(sites, span, min_cycles) == 0) return judge_growth(sites, span);
  }
}

}  // namespace

TEST_CASE("growth planted among noise, caches and warm-up is found a thousand times, and nothing else is") {
  for (uint64_t seed = 1; seed <= 1000; ++seed) {
    CAPTURE(seed);
    program_maker maker(seed);
    std::vector<behaviour> program;
    std::vector<uint64_t> sorts;
    for (uint64_t left = maker.between(1, 6); left != 0; --left) {
      program.push_back(maker.innocent(sorts.emplace_back(maker.between(0, 9))));
    }
    const auto check_innocent = [&](const std::vector<trend_verdict>& verdicts) {
      for (std::size_t at = 0; at < 2 * sorts.size(); ++at) {
        CAPTURE(sorts[at / 2]);
        CHECK(verdicts[at].shape == trend::level);
      }
    };
    check_innocent(run(program));

    program.push_back(maker.leak(seed % 5));
    const std::vector<trend_verdict> verdicts = run(program);
    check_innocent(verdicts);
    CHECK(verdicts[2 * sorts.size()].shape == trend::rising);
  }
}
