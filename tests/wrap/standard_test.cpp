// The parts that need a newer standard library than C++17's. Each is tested where the library has it.
#include <memory>
#include <tenure/report.hpp>

#include "tickets.hpp"

namespace {

TEST_CASE_FIXTURE(ticket_test, "pointer_traits reads a handle") {
  static_assert(std::is_same_v<std::pointer_traits<owned_ticket>::element_type, ticket>);
  const owned_ticket held{ticket_new(1)};
  CHECK(std::to_address(held) == held.get());
}

constinit owned_ticket before_main = nullptr;

TEST_CASE("nullptr initialises a static handle before any code runs") { CHECK(!before_main); }

#ifdef __cpp_lib_out_ptr

TEST_CASE_FIXTURE(ticket_test, "std::out_ptr fills a handle, and closes what it had") {
  owned_ticket held{ticket_new(1)};
  CHECK(ticket_open(std::out_ptr(held), 2) == 0);
  CHECK((held->number == 2 && live("ticket") == 1));
  [](void** made) { *made = ticket_new(3); }(std::out_ptr(held));
  CHECK(held->number == 3);
  CHECK(ticket_open(std::out_ptr(held), 0) == -1);
  CHECK((!held && closed({1, 2, 3})));
}

void reissue(ticket** issued, int number) {
  ticket_free(std::exchange(*issued, nullptr));
  ticket_open(issued, number);
}

TEST_CASE_FIXTURE(ticket_test, "std::inout_ptr follows a value that is kept, replaced or freed") {
  owned_ticket held{ticket_new(1)};
  CHECK(ticket_open(std::inout_ptr(held), 0) == -1);
  CHECK(held->number == 1);
  reissue(std::inout_ptr(held), 2);
  CHECK((held->number == 2 && live("ticket") == 1));
  reissue(std::inout_ptr(held), 0);
  CHECK((!held && closed({1, 2})));
}

#endif
#ifdef __cpp_lib_format

TEST_CASE("std::format prints a report and a verdict as strings") {
  const tenure::leak_check check;
  const slot held{1};
  const tenure::report result = check.report();
  CHECK(std::format("{}", result) == tenure::to_string(result));
  CHECK(std::format("{}|{:>7}", result.verdict(), tenure::verdict::clean) == "failed|  clean");
}

#endif

}  // namespace
