#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <tenure/detail/growth/verdict.hpp>

using namespace tenure::detail;
using std::uint64_t;
using tenure::amount;

namespace {

using curve = std::function<amount(uint64_t cycle)>;

amount blocks(uint64_t count) { return {count, 32 * count}; }

uint64_t capacity_for(uint64_t size, double factor) {
  double capacity = 1;
  while (capacity < static_cast<double>(size)) capacity = std::ceil(capacity * factor);
  return static_cast<uint64_t>(capacity);
}

site_history history(const curve& live, uint64_t cycles) {
  site_history site;
  for (uint64_t cycle = 1;; cycle = std::min<std::uint64_t>(next_counted_cycle(cycle, 2), cycles)) {
    const amount now = live(cycle), before = live_at(site.series, cycle);
    if (now.count != before.count || now.bytes != before.bytes) site.series.push_back({cycle, now});
    if (cycle == cycles) return site;
  }
}

std::vector<trend> shapes(const std::vector<curve>& curves, uint64_t cycles) {
  std::vector<site_history> sites;
  sites.reserve(curves.size());
  for (const curve& each : curves) sites.push_back(history(each, cycles));
  std::vector<trend> found;
  for (const trend_verdict& each : judge_growth(sites, cycle_span::after(2, cycles))) found.push_back(each.shape);
  return found;
}

trend shape(const curve& live, uint64_t cycles) { return shapes({live}, cycles)[0]; }

bool may_stop(const curve& live, uint64_t cycles) {
  return unsettled_sites({history(live, cycles)}, cycle_span::after(2, cycles), 100) == 0;
}

}  // namespace

TEST_CASE("a steady leak rises wherever the run ends, and never lets it stop") {
  for (const uint64_t period : {1U, 3U, 10U}) {
    const curve leak = [=](uint64_t cycle) { return blocks(cycle / period); };
    for (uint64_t cycles = 40; cycles < 20000; cycles += cycles / 7) {
      CAPTURE(cycles);
      CHECK(shape(leak, cycles) == trend::rising);
      CHECK_FALSE(may_stop(leak, cycles));
    }
  }
}

TEST_CASE("one buffer that is resized by a factor rises, even just before it is resized again") {
  for (const double factor : {1.5, 2.0, 2.2}) {
    const curve buffer = [=](uint64_t cycle) { return amount{1, 8 * capacity_for(cycle, factor)}; };
    for (uint64_t cycles = 100; cycles < 20000; cycles += cycles / 23) {
      CAPTURE(factor);
      CAPTURE(cycles);
      CHECK(shape(buffer, cycles) == trend::rising);
      CHECK_FALSE(may_stop(buffer, cycles));
    }
  }
}

TEST_CASE("a bounded cache keeps the run going, and is level once it has been full for a while") {
  for (const uint64_t capacity : {5U, 300U, 3000U, 8000U}) {
    CAPTURE(capacity);
    const curve cache = [=](uint64_t cycle) { return blocks(std::min<std::uint64_t>(cycle, capacity)); };
    CHECK_FALSE(may_stop(cache, capacity + 50));
    CHECK(may_stop(cache, 3 * capacity + capacity / 10 + 110));
    CHECK(shape(cache, 10000) == trend::level);
  }
}

TEST_CASE("too little evidence is unclear") {
  CHECK(shape([](uint64_t cycle) { return blocks(std::min<std::uint64_t>(cycle, 89)); }, 100) == trend::unclear);
  CHECK(shape([](uint64_t cycle) { return blocks(cycle / 45); }, 100) == trend::unclear);
  const curve filling = [](uint64_t cycle) {
    return blocks(static_cast<uint64_t>(3000 * (1 - std::exp(-static_cast<double>(cycle) / 3000))));
  };
  CHECK(shape(filling, 10000) == trend::unclear);
  CHECK(shape(filling, 30000) == trend::level);
}

TEST_CASE("late set-up is level") {
  CHECK(shape([](uint64_t cycle) { return blocks(cycle < 7000 ? 0 : 40); }, 10000) == trend::level);
}

TEST_CASE("a few late set-ups beside a thread that comes and goes do not add up to growth") {
  const auto from = [](uint64_t start) -> curve {
    return [=](uint64_t cycle) { return blocks(cycle < start ? 0 : 9); };
  };
  const curve thread = [](uint64_t cycle) { return blocks(cycle / 500 == 2 ? 1 : 0); };
  CHECK(shapes({from(4000), from(5500), from(7400), thread}, 10000) == std::vector(4, trend::level));
}

TEST_CASE("a sawtooth is level at any phase, and a leak under one is not") {
  for (const uint64_t period : {2U, 63U, 64U, 157U, 1000U, 4096U}) {
    CAPTURE(period);
    for (uint64_t cycles = 9000; cycles < 13000; cycles += 211) {
      CHECK(shape([=](uint64_t cycle) { return blocks(cycle % period); }, cycles) == trend::level);
    }
  }
  const curve both = [](uint64_t cycle) { return blocks(cycle % 50 + cycle / 10); };
  CHECK(shape(both, 10000) == trend::rising);
  for (uint64_t cycles = 100; cycles < 10000; cycles += cycles / 8) CHECK_FALSE(may_stop(both, cycles));
}

TEST_CASE("a slow leak is seen after a quick cache at the same site") {
  CHECK(shape([](uint64_t cycle) { return blocks(10 * std::min<std::uint64_t>(cycle, 2000) + cycle / 10); }, 10000) ==
        trend::rising);
}

TEST_CASE("entries that move from one site to another are no growth, and a leak beside them is") {
  const curve old_entries = [](uint64_t cycle) { return blocks(50000 - cycle); };
  const curve new_entries = [](uint64_t cycle) { return blocks(cycle); };
  const curve leak = [](uint64_t cycle) { return blocks(cycle / 3); };
  CHECK(shapes({old_entries, new_entries}, 10000) == std::vector{trend::level, trend::level});
  CHECK(shapes({old_entries, new_entries, leak}, 10000) == std::vector{trend::level, trend::level, trend::rising});

  std::vector<site_history> sites{history(old_entries, 10000), history(new_entries, 10000)};
  sites[1].kind = 1;
  CHECK(judge_growth(sites, cycle_span::after(2, 10000))[1].shape == trend::rising);
  sites[1].kind = 0;
  sites[1].loses = true;
  CHECK(judge_growth(sites, cycle_span::after(2, 10000))[1].shape == trend::rising);
}

TEST_CASE("a queue that drains by as many resources excuses no growth of another size, or of none") {
  const auto beside_queue = [](uint64_t kept, uint64_t drained) {
    return shapes({[=](uint64_t cycle) {
                     return amount{cycle, cycle * kept};
                   },
                   [=](uint64_t cycle) {
                     return amount{50000 - cycle, (50000 - cycle) * drained};
                   }},
                  10000)[0];
  };
  CHECK(beside_queue(4096, 16) == trend::rising);
  CHECK(beside_queue(16, 4096) == trend::rising);
  CHECK(beside_queue(0, 0) == trend::rising);
  CHECK(beside_queue(100, 90) == trend::level);
}

TEST_CASE("what is given up excuses only one gain of its size, and not a slow leak as well") {
  const curve old_entries = [](uint64_t cycle) { return blocks(50000 - cycle); };
  const auto one_in = [](uint64_t period) -> curve { return [=](uint64_t cycle) { return blocks(cycle / period); }; };
  CHECK(shapes({old_entries, one_in(2), one_in(2)}, 10000) == std::vector(3, trend::level));
  CHECK(shapes({old_entries, one_in(1), one_in(1)}, 10000) == std::vector{trend::level, trend::rising, trend::rising});
  CHECK(shapes({old_entries, one_in(1), one_in(20)}, 10000) == std::vector{trend::level, trend::level, trend::rising});
}

TEST_CASE("a full cache passes once its turn to entries of another size, or of none, slows down") {
  const auto left = [](uint64_t cycle) {
    return static_cast<uint64_t>(3000 * std::exp(-static_cast<double>(cycle) / 3000));
  };
  for (const uint64_t size : {0U, 900U}) {
    const curve old_entries = [=](uint64_t cycle) { return amount{left(cycle), left(cycle) * size / 50}; };
    const curve new_entries = [=](uint64_t cycle) { return amount{3000 - left(cycle), (3000 - left(cycle)) * size}; };
    CHECK(shapes({old_entries, new_entries}, 10000) == std::vector(2, trend::level));
  }
}

TEST_CASE("a buffer that two sites take turns to double rises") {
  const auto turn = [](uint64_t mask) -> curve {
    return [=](uint64_t cycle) {
      const uint64_t capacity = capacity_for(cycle, 2);
      return (capacity & mask) != 0 ? amount{1, 8 * capacity} : amount{};
    };
  };
  CHECK(shapes({turn(0x5555), turn(0xaaaa)}, 10000) == std::vector{trend::rising, trend::level});
  CHECK(shapes({turn(0x5555), turn(0xaaaa)}, 5000) == std::vector{trend::level, trend::rising});
  const curve unrelated = [](uint64_t cycle) { return cycle < 7000 ? amount{1, 1 << 20} : amount{}; };
  CHECK(shapes({turn(0x5555), turn(0xaaaa), unrelated}, 10000)[0] == trend::rising);
}

TEST_CASE("single resources that move to new paths are no growth only if they are of a like size") {
  const auto moved = [](uint64_t kept, uint64_t released) {
    std::vector<curve> paths;
    for (uint64_t path = 1; path <= 100; ++path) {
      paths.emplace_back([=](uint64_t cycle) { return cycle >= 10 * path ? amount{1, kept} : amount{}; });
      paths.emplace_back([=](uint64_t cycle) { return cycle < 10 * path ? amount{1, released} : amount{}; });
    }
    return shapes(paths, 1000)[140];
  };
  CHECK(moved(32, 32) == trend::level);
  CHECK(moved(4096, 32) == trend::rising);
  CHECK(moved(32, 4096) == trend::rising);
  CHECK(moved(0, 0) == trend::rising);
}

TEST_CASE("a leak that takes a new path each time rises") {
  std::vector<curve> paths;
  for (uint64_t path = 1; path <= 100; ++path) {
    paths.emplace_back([=](uint64_t cycle) { return blocks(cycle >= 10 * path ? 1 : 0); });
  }
  const std::vector<trend> found = shapes(paths, 1000);
  CHECK(found[0] == trend::level);
  CHECK(found[70] == trend::rising);
}

TEST_CASE("counts thin out, and one falls on the end of the warm-up") {
  uint64_t counts = 0;
  bool on_warm_up = false;
  for (uint64_t cycle = 0; cycle < 1000000; cycle = next_counted_cycle(cycle, 777), ++counts) {
    on_warm_up = on_warm_up || cycle == 777;
  }
  CHECK(on_warm_up);
  CHECK(counts < 1200);
}
