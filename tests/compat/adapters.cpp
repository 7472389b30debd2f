// The GoogleTest and Catch2 headers of release 0.1. wrappers.cpp uses the one for doctest.
#ifdef WITH_GTEST
#include <tenure/gtest.hpp>
#define CASE(name) TEST(Adapter, name)
#else
#include <tenure/catch2.hpp>
#define CASE(name) TEST_CASE(#name)
#endif
#include <tenure/tenure.hpp>

namespace {

void number_close(int /*number*/) {}
void leak(int value) { static_cast<void>(tenure::handle<int, number_close, -1>{value}.hand_over()); }

}  // namespace

CASE(Assertion) {
  tenure::leak_check check;
  TENURE_CHECK_CLEAN(check);
  TENURE_CHECK_CLEAN(check.report());
}

CASE(ExpectedLeak) {
  tenure::expect_leak();
  leak(1);
}

CASE(IgnoredLeak) {
  tenure::ignore_leaks();
  leak(2);
}
