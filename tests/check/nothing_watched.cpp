// A program with no wrapper, no tracked memory and no whole-process tracking.
#include <doctest/doctest.h>

#include <tenure/budget.hpp>
#include <tenure/growth.hpp>

TEST_CASE("a budget or a growth check that can see nothing is incomplete") {
  static char* volatile block;
  const auto allocate = [] {
    block = new char[100];
    delete[] block;
  };
  const tenure::budget none{tenure::max_allocations{0}};
  allocate();
  for (const tenure::report& blind : {none.report(), tenure::check_growth(allocate)}) {
    REQUIRE(blind.verdict() == tenure::verdict::incomplete);
    CHECK(blind.gaps[0].find("tenure::process") != std::string::npos);
  }
}
