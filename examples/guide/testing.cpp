#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <tenure/doctest.hpp>

#include <cstdio>
#include <tenure/handle.hpp>

void close_log(std::FILE* log) { std::fclose(log); }
using log_file = tenure::handle<std::FILE*, close_log>;

TEST_CASE("every case is checked, with no change to it") {
  const log_file log{std::tmpfile()};
  CHECK(std::fputs("started\n", log.get()) >= 0);
}

TEST_CASE("a check of one part of a case") {
  const log_file outer{std::tmpfile()};
  tenure::leak_check check;
  { const log_file inner{std::tmpfile()}; }
  TENURE_CHECK_CLEAN(check);
}

TEST_CASE("a known leak, which fails the case once it is fixed") {
  tenure::expect_leak();
  CHECK(new log_file{std::tmpfile()} != nullptr);
}
