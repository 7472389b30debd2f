#include <doctest/doctest.h>

#include <optional>
#include <tenure/allocator.hpp>
#include <tenure/budget.hpp>
#include <tenure/leak_check.hpp>
#include <vector>

using bytes = std::vector<char, tenure::allocator<char>>;
using tenure::verdict;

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
