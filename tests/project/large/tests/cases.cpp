// One test that leaks and one that does not, in each framework. The test that builds this puts a doctest.h beside it.
#if defined(WITH_DOCTEST)
#include "doctest.h"
#define CASE(name) TEST_CASE(#name)
#elif defined(WITH_CATCH2)
#include <catch2/catch.hpp>
#define CASE(name) TEST_CASE(#name)
#else
#include <gtest/gtest.h>
#define CASE(name) TEST(Cases, name)
#endif

#if defined(WITH_DOCTEST) || defined(WITH_CATCH2)
static_assert(__cplusplus == 201103L, "tenure has raised the standard");
#endif

namespace {
int* volatile escaped;
}

CASE(leaks) {
  escaped = new int;
  escaped = nullptr;
}

CASE(tidy) {
  escaped = new int;
  delete escaped;
}
