#include <doctest/doctest.h>
#include <tenure/tenure.h>

#include <tenure/handle.hpp>
#include <tenure/leak_check.hpp>

extern "C" {
tenure_verdict use_pool(int returns_slot, int returns_number);
tenure_verdict keep_for_good();
void give_back(const char* name, void* resource);
}

#if TENURE_TRACK
namespace {

/// Takes the failures that would be printed.
struct catching {
  catching() : before(tenure::set_failure_handler([](const tenure::report& failure) { caught() = failure; })) {
    caught() = {};
  }
  catching(const catching&) = delete;
  catching& operator=(const catching&) = delete;
  ~catching() { tenure::set_failure_handler(before); }

  static tenure::report& caught() { return latest; }

  static inline tenure::report latest;
  tenure::failure_handler before;
};

struct slot_kind {
  using value_type = char*;
  static constexpr const char* name = "slot";
  static void close(char* /*slot*/) {}
};

}  // namespace

TEST_CASE_FIXTURE(catching, "a scope in C fails on what it leaves tracked") {
  CHECK(use_pool(1, 1) == TENURE_CLEAN);
  CHECK(caught().findings.empty());

  CHECK(use_pool(0, 1) == TENURE_FAILED);
  REQUIRE(caught().findings.size() == 1);
  CHECK(caught().findings[0].name == "slot");
  CHECK(caught().findings[0].size.bytes == 16);

  CHECK(use_pool(1, 0) == TENURE_FAILED);
  REQUIRE(caught().findings.size() == 1);
  CHECK(caught().findings[0].name == "channel");
}

TEST_CASE("what C keeps is no leak") { CHECK(keep_for_good() == TENURE_CLEAN); }

TEST_CASE("C may release what a handle gave it, and only under its name") {
  char slot = 0;
  const tenure::leak_check check;
  give_back("slot", tenure::handle<slot_kind>{&slot}.hand_over());
  CHECK(check.report().clean());

  give_back("other", &slot);
  const tenure::report misused = check.settle();
  REQUIRE(misused.findings.size() == 1);
  CHECK(misused.findings[0].detail == "released while not live");
}
#else
TEST_CASE("with tracking off C checks nothing") {
  CHECK(use_pool(0, 0) == TENURE_NOT_CHECKED);
  CHECK(keep_for_good() == TENURE_NOT_CHECKED);
}
#endif
