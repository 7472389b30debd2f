// The Python tests beside this file run these and read the results. Most fail on purpose.
#include <tenure/doctest.hpp>

#include <stdexcept>

#include "scenarios.hpp"

TEST_CASE("leaks") { lose_ticket(); }

TEST_CASE("clean") {
  const ticket held{take_ticket()};
  INFO("doctest keeps blocks of its own for " << std::string(100, 'x'));
  MESSAGE("and for " << std::string(100, 'y'));
  CHECK(held.get() != nullptr);
}

TEST_CASE_FIXTURE(with_ticket, "fixture") { CHECK(held.get() != nullptr); }

TEST_CASE_FIXTURE(careless, "fixture_leaks") {}

TEST_CASE_TEMPLATE("parameters", Number, char, int, float) {
  if (std::is_same_v<Number, int>) lose_ticket();
}

TEST_CASE("branches") {
  const ticket shared{take_ticket()};
  SUBCASE("before") {}
  SUBCASE("outer") {
    SUBCASE("guilty") { lose_ticket(); }
    SUBCASE("beside") {}
  }
  SUBCASE("after") {}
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
  REQUIRE(!faulty());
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

TEST_CASE("known_to_fail" * doctest::should_fail(faulty() && TENURE_TRACK)) { lose_ticket(); }

TEST_CASE("scenario") { run_scenario(); }

TEST_CASE("awkward, isn't it: \\ x[y z] $HOME") {
  tenure::leak_check check;
  if (chosen("block")) run_scenario();
  TENURE_CHECK_CLEAN(check);
}

TEST_CASE("last") { const ticket held{take_ticket()}; }
