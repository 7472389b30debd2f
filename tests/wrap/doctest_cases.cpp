// Cases that test_programs.py runs. Only the REQUIRE fails, and nothing is called a leak.
#include <memory>
#include <tenure/doctest.hpp>

#include "lamp.hpp"

TEST_CASE("a failed REQUIRE with live wrappers") {
  const lit_lamp on_stack;
  const auto on_heap = std::make_unique<owned_wick>(new wick{1});
  TENURE_DEFER { on_heap->reset(); };
  REQUIRE(on_heap->get()->length == 2);
}

TEST_CASE("the next case") {
  CHECK(lit_lamp {} -> oil != nullptr);
}

TEST_CASE("statics that are first used in a test") {
  static const lit_lamp local;
  static const auto held = std::make_unique<lit_lamp>();
  thread_local const owned_wick own{new wick{3}};
  CHECK(own->length == 3);
}
