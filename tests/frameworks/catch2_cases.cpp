// The Python tests beside this file run these and read the results. Most fail on purpose.
#include <tenure/catch2.hpp>

#if TENURE_DETAIL_CATCH == 3
#include <catch2/generators/catch_generators.hpp>
#endif
#include <stdexcept>

#include "scenarios.hpp"

TEST_CASE("leaks") { lose_ticket(); }

TEST_CASE("clean") {
  const ticket held{take_ticket()};
  INFO("Catch2 keeps blocks of its own for " << std::string(100, 'x'));
  WARN("and for " << std::string(100, 'y'));
  CHECK(held.get() != nullptr);
}

TEST_CASE_METHOD(with_ticket, "fixture") { CHECK(held.get() != nullptr); }

TEST_CASE_METHOD(careless, "fixture_leaks") {}

TEST_CASE("parameters") {
  if (GENERATE(1, 2, 3) == 2) lose_ticket();
}

TEST_CASE("branches") {
  const ticket shared{take_ticket()};
  SECTION("before") {}
  SECTION("outer") {
    SECTION("guilty") { lose_ticket(); }
    SECTION("beside") {}
  }
  SECTION("after") {}
}

TEST_CASE("asserts") {
  tenure::leak_check check;
  lose_ticket();
  TENURE_CHECK_CLEAN(check);
}

TEST_CASE("asserts_report") {
  tenure::leak_check check;
  lose_ticket();
  TENURE_CHECK_CLEAN(check.report());
}

TEST_CASE("exempt") {
  tenure::ignore_leaks();
  lose_ticket();
}

TEST_CASE("expected") {
  tenure::expect_leak();
  lose_ticket();
}

TEST_CASE("cut_short") {
  const tenure::leak_check unasked;
  const ticket* made = new ticket{take_ticket()};
  SECTION("inner") { REQUIRE(!faulty()); }
  delete made;
}

TEST_CASE("throws") {
  lose_ticket();
  if (faulty()) throw std::runtime_error("thrown on purpose");
}

TEST_CASE("fails_and_leaks") {
  CHECK(!faulty());
  lose_ticket();
}

TEST_CASE("known_to_fail", faulty() && TENURE_TRACK ? "[!shouldfail]" : "") { lose_ticket(); }

TEST_CASE("gives_up") {
#if TENURE_DETAIL_CATCH == 3
  lose_ticket();
  SKIP();
#endif
}

// Hidden. Puts a file's name at every distance from the console's margin.
TEST_CASE("margins", "[.]") {
  tenure::report result;
  result.check = "scope";
  for (std::size_t width = 1; width <= 160; ++width) {
    result.errors.push_back(std::string(width, 'x') + " (some-file.test.cpp:12) in /" + std::string(width, 'y') +
                            "/lib-a.so.1+0x2f");
  }
  TENURE_CHECK_CLEAN(result);
}

TEST_CASE("scenario") { run_scenario(); }

TEST_CASE("awkward, isn't it: \\ x[y z] $HOME") {
  tenure::leak_check check;
  if (chosen("block")) run_scenario();
  TENURE_CHECK_CLEAN(check);
}

TEST_CASE("last") { const ticket held{take_ticket()}; }
