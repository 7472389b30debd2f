#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "leaking.hpp"

namespace {

NOINLINE void close_first(int descriptor) { CHECK(close(descriptor) == 0); }
NOINLINE void close_again(int descriptor) { CHECK(close(descriptor) == -1); }

/// Above all that the framework has open.
int open_high() {
  const int low = open("/dev/null", O_RDONLY), high = fcntl(low, F_DUPFD, 100);
  close(low);
  return high;
}

}  // namespace

TEST_CASE("a descriptor that is closed twice is misuse, with both stacks") {
  REQUIRE_ONE_FAILURE(mistake, leaks_of([] {
                        const int descriptor = open_high();
                        close_first(descriptor);
                        close_again(descriptor);
                      }));
  CHECK(mistake.problem == tenure::problem::misuse);
  CHECK(mistake.detail == "closed twice");
  CHECK(passes_through(mistake.stack, "close_again"));
  CHECK(passes_through(mistake.other_stack, "close_first"));
}

TEST_CASE("so is one that a stream closes too, in either order") {
  for (const bool stream_first : {false, true}) {
    REQUIRE_ONE_FAILURE(mistake, leaks_of([&] {
                          const int descriptor = open_high();
                          std::FILE* stream = fdopen(descriptor, "r");
                          if (!stream_first) close(descriptor);
                          std::fclose(stream);
                          if (stream_first) close(descriptor);
                        }));
    CHECK(mistake.detail == "closed twice");
  }
}

TEST_CASE("so are both ends of a pipe") {
  REQUIRE_ONE_FAILURE(mistake, leaks_of([] {
                        const int ends[] = {open_high(), open_high()};
                        for (const int each : ends) close_first(each);
                        for (const int each : ends) close_again(each);
                      }));
  CHECK(mistake.size.count == 2);
}

TEST_CASE("closing a range is not, however many of its numbers have been in use") {
  for (const int used : {0, 1, 2, 5, 20}) {
    CAPTURE(used);
    CHECK_CLEAN(leaks_of([&] {
      for (int each = 0; each < used; ++each) open_high();
      for (int round = 0; round < 2; ++round) {
        for (int number = 100; number < 120; ++number) close(number);
        for (int number = 119; number >= 100; --number) close(number);
      }
      close(-1);
      for (int number = 119; number >= 100; --number) {
        if (number != 105) close(number);
      }
      close_first(open_high());
      close(100), close(101), close(102), close(103);
    }));
  }
}
