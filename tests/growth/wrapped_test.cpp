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

int open_lock(int* /*lock*/) { return 0; }
void close_lock(int* /*lock*/) {}

struct lock_kind {
  using value_type = int;
  static constexpr const char* name = "lock";
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr int init_failure = -1;
  static int init(int* lock) { return open_lock(lock); }
  static void close(int* lock) { close_lock(lock); }
};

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

TEST_CASE("fail_each fails tracked allocators and init functions in turn") {
  std::string seen;
  seen.reserve(100);
  const auto body = [&] {
    const bytes buffer(10);
    seen += 'b';
    tenure::optional_owner<lock_kind> lock;
    seen += lock.init() == 0 ? 'l' : '-';
    const bytes more(10);
    seen += "m ";
  };
  const tenure::report result = tenure::fail_each(body);
  CHECK(result.clean());
  CHECK(result.cycles == 4);
  CHECK(seen == "blm blm b-m bl");

  seen.clear();
  tenure::fail_each_options options;
  options.keep_failing = true;
  options.replay = 2;
  CHECK(tenure::fail_each(body, options).clean());
  CHECK(seen == "blm blm b-");
  options.replay = 4;
  CHECK(says(tenure::fail_each(body, options).errors, "only 3 acquisitions"));
  options.replay = 0;
  options.max_runs = 2;
  CHECK(says(tenure::fail_each(body, options).gaps, "first 2 of 3"));
}

TEST_CASE("fail_each finds tracked memory that an error path leaves, and no outer check repeats it") {
  std::vector<char*> left;
  left.reserve(10);
  const tenure::leak_check outer;
  const tenure::report result = tenure::fail_each([&] {
    left.push_back(tenure::allocator<char>{}.allocate(24));
    const bytes second(8);
    tenure::allocator<char>{}.deallocate(left.back(), 24);
    left.pop_back();
  });
  CHECK(outer.report().clean());
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].fails);
  CHECK(result.findings[0].size.bytes == 24);
  CHECK(result.findings[0].replay == 2);
  for (char* each : left) tenure::allocator<char>{}.deallocate(each, 24);
}

TEST_CASE("a body that acquires nothing, varies or always throws is said to") {
  CHECK(says(tenure::fail_each([] {}).gaps, "acquires nothing"));
  std::size_t runs = 0;
  CHECK(says(tenure::fail_each([&] { return std::vector<bytes>(++runs, bytes(1)); }).gaps, "not repeatable"));
  CHECK(says(tenure::fail_each([] { throw std::runtime_error{"no"}; }).errors, "throws even when"));
}

TEST_CASE("a budget counts allocations, and passes at its limit") {
  const tenure::budget none{tenure::max_allocations{0}}, two{tenure::max_allocations{2}};
  CHECK(none.report().clean());
  for (int left = 2; left != 0; --left) const bytes passing(5);
  CHECK(two.report().clean());
  const tenure::report over = none.report();
  CHECK(over.verdict() == verdict::failed);
  REQUIRE(over.findings.size() == 1);
  CHECK(over.findings[0].size.count == 2);
  CHECK(over.findings[0].size.bytes == 10);
}

TEST_CASE("a peak is of what the scope holds at once, and its sites are those of that moment") {
  std::optional<bytes> older{std::in_place, std::size_t{5000}};
  const tenure::budget enough{tenure::max_peak_bytes{300}}, tight{tenure::max_peak_bytes{299}};
  older.reset();
  { const bytes before(250); }
  {
    const bytes first(100);
    const bytes second(200);
  }
  const bytes after(290);
  CHECK(enough.report().clean());
  CHECK(tight.spent().count == 4);
  CHECK(tight.spent().bytes == 300);
  const tenure::report over = tight.report();
  std::uint64_t listed = 0;
  for (const tenure::finding& each : over.findings) listed += each.size.bytes;
  CHECK(over.verdict() == verdict::failed);
  CHECK(listed == 300);
}

TEST_CASE("budgets may overlap, and one that is never read goes to the failure handler") {
  static int failures;
  failures = 0;
  const tenure::failure_handler before = tenure::set_failure_handler([](const tenure::report&) { ++failures; });
  std::optional<tenure::budget> first{std::in_place, tenure::max_allocations{0}};
  std::optional<tenure::budget> second{std::in_place, tenure::max_allocations{0}};
  first.reset();
  CHECK(failures == 0);
  const bytes spent(1);
  second.reset();
  CHECK(failures == 1);
  tenure::set_failure_handler(before);
}
