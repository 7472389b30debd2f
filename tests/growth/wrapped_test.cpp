// What works with wrappers alone, and so on every platform.
#include <doctest/doctest.h>

#include <list>
#include <optional>
#include <stdexcept>
#include <tenure/tenure.hpp>
#include <vector>

using tenure::verdict;

namespace {

using bytes = std::vector<char, tenure::allocator<char>>;

bool says(const std::vector<std::string>& lines, const char* part) {
  return lines.size() == 1 && lines[0].find(part) != std::string::npos;
}

tenure::growth_options up_to(std::uint64_t cycles) {
  tenure::growth_options options;
  options.max_cycles = cycles;
  options.max_seconds = 600;
  return options;
}

}  // namespace

TEST_CASE("a list of tracked memory that is never trimmed grows, and a trimmed one is set-up") {
  for (const std::size_t bound : {std::size_t{50}, std::size_t{5000}}) {
    std::list<bytes> cache;
    const auto body = [&] {
      cache.emplace_back(280);
      if (cache.size() > bound) cache.pop_front();
    };
    const tenure::report result = tenure::check_growth(body, up_to(400));
    REQUIRE(result.findings.size() == 1);
    const tenure::finding& found = result.findings[0];
    if (bound == 50) {
      CHECK(result.clean());
      CHECK(found.problem == tenure::problem::setup);
      CHECK(found.size.count == 50);
    } else {
      CHECK(result.verdict() == verdict::failed);
      CHECK(result.cycles == 400);
      CHECK(found.bytes_per_cycle == 280);
      CHECK(found.count_per_cycle == 1);
      CHECK(found.size.count == 398);
      CHECK(found.series.size() == 64);
      CHECK(found.series.back().bytes == 400 * 280);
    }
  }
}

TEST_CASE("too few cycles are incomplete, and senseless options are refused without running the body") {
  int runs = 0;
  CHECK(says(tenure::check_growth([&] { ++runs; }, up_to(10)).gaps, "raise max_cycles"));
  CHECK(runs == 10);
  CHECK(says(tenure::check_growth([&] { ++runs; }, up_to(2)).errors, "more than warm_up"));
  tenure::growth_options no_time;
  no_time.max_seconds = -1;
  CHECK(says(tenure::check_growth([&] { ++runs; }, no_time).errors, "max_seconds"));
  tenure::fail_each_options no_runs;
  no_runs.max_runs = 0;
  CHECK(says(tenure::fail_each([&] { ++runs; }, no_runs).errors, "max_runs"));
  CHECK(runs == 10);
}

TEST_CASE("an exception from the body passes through check_growth") {
  CHECK_THROWS_AS(static_cast<void>(tenure::check_growth([] { throw std::runtime_error{"no"}; })), std::runtime_error);
}

TEST_CASE("a watch judges the program's own loop, as often as it is asked") {
  std::list<bytes> kept;
  tenure::growth_watch watch;
  CHECK(watch.report().verdict() == verdict::incomplete);
  for (int cycle = 1; cycle <= 1000; ++cycle) {
    if (cycle <= 200) kept.emplace_back(16);
    watch.mark();
    if (cycle == 200) CHECK(watch.report().verdict() == verdict::failed);
  }
  const tenure::report result = watch.report();
  CHECK(result.clean());
  CHECK(result.cycles == 1000);
}

TEST_CASE("the difference of two snapshots has what rose, and only that") {
  const bytes steady(1000);
  std::optional<bytes> freed{std::in_place, std::size_t{500}};
  const tenure::snapshot before;
  freed.reset();
  const bytes added(77);
  tenure::snapshot after;
  const tenure::report change = after - before;
  CHECK(change.clean());
  REQUIRE(change.findings.size() == 1);
  CHECK(change.findings[0].size.bytes == 77);
  CHECK(before.report().reachable.bytes == after.report().reachable.bytes + 500 - 77);

  const tenure::snapshot taken = std::move(after);
  CHECK((taken - before).findings.size() == 1);
  CHECK(says(after.report().gaps, "moved from"));  // NOLINT(bugprone-use-after-move): that is the case.
}
