// The Python tests beside this file run these and read the results. Most fail on purpose.
#include <tenure/gtest.hpp>

#include <stdexcept>

#include "scenarios.hpp"

TEST(cases, leaks) { lose_ticket(); }

TEST(cases, clean) {
  const ticket held{take_ticket()};
  SCOPED_TRACE("GoogleTest keeps blocks of its own for " + std::string(100, 'x'));
  RecordProperty("and_for", std::string(100, 'y'));
  EXPECT_NE(held.get(), nullptr);
}

struct tidy : testing::Test, with_ticket {
  static void SetUpTestSuite() { shared = new ticket{take_ticket()}; }
  static void TearDownTestSuite() { delete shared; }
  static inline ticket* shared = nullptr;
};
TEST_F(tidy, fixture) { EXPECT_NE(held.get(), shared->get()); }

struct untidy : testing::Test, careless {};
TEST_F(untidy, fixture_leaks) {}

struct numbers : testing::TestWithParam<int> {};
TEST_P(numbers, parameters) {
  if (GetParam() == 2) lose_ticket();
}
INSTANTIATE_TEST_SUITE_P(some, numbers, testing::Values(1, 2, 3));

TEST(cases, asserts) {
  tenure::leak_check check;
  lose_ticket();
  TENURE_CHECK_CLEAN(check);
}

TEST(cases, asserts_report) {
  tenure::leak_check check;
  lose_ticket();
  TENURE_CHECK_CLEAN(check.report());
}

TEST(cases, exempt) {
  tenure::ignore_leaks();
  lose_ticket();
}

TEST(cases, expected) {
  tenure::expect_leak();
  lose_ticket();
}

TEST(cases, cut_short) {
  const tenure::leak_check unasked;
  const ticket* made = new ticket{take_ticket()};
  ASSERT_FALSE(faulty());
  delete made;
}

TEST(cases, throws) {
  lose_ticket();
  if (faulty()) throw std::runtime_error("thrown on purpose");
}

TEST(cases, fails_and_leaks) {
  EXPECT_FALSE(faulty());
  lose_ticket();
}

TEST(cases, gives_up) {
  lose_ticket();
  GTEST_SKIP();
}

TEST(cases, scenario) { run_scenario(); }

TEST(cases, awkward) {
  tenure::leak_check check;
  if (chosen("block")) run_scenario();
  TENURE_CHECK_CLEAN(check);
}

TEST(cases, last) { const ticket held{take_ticket()}; }

struct childDeathTest : testing::Test, with_ticket {};

TEST_F(childDeathTest, dies) {
  EXPECT_EXIT(std::exit(0), testing::ExitedWithCode(0), "");
  EXPECT_DEATH((lose_ticket(), std::abort()), "");
}

TEST_F(childDeathTest, parent_leaks) {
  lose_ticket();
  EXPECT_EXIT(std::exit(0), testing::ExitedWithCode(0), "");
}
