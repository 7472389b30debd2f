#include <doctest/doctest.h>

#include <tenure/budget.hpp>
#include <tenure/fail_each.hpp>
#include <tenure/growth.hpp>
#include <tenure/snapshot.hpp>

TEST_CASE("with tracking off a body runs once, and nothing is checked") {
  constexpr tenure::verdict not_checked = tenure::verdict::not_checked;
  int runs = 0;
  CHECK(tenure::check_growth([&] { ++runs; }).verdict() == not_checked);
  CHECK(runs == 1);
  CHECK(tenure::fail_each([&] { return ++runs; }).verdict() == not_checked);
  CHECK(runs == 2);

  const tenure::snapshot before, after;
  CHECK(before.report().verdict() == not_checked);
  CHECK((after - before).verdict() == not_checked);
  tenure::growth_watch watch;
  watch.mark();
  CHECK(watch.report().verdict() == not_checked);
  const tenure::budget none{tenure::max_allocations{0}};
  CHECK(none.report().verdict() == not_checked);
}
