// Uses of kinds that 0.1.0 allowed.
#include <doctest/doctest.h>

#include <cstring>
#include <memory>
#include <string>
#include <tenure/kinds/memory.hpp>
#include <tenure/reference.hpp>

using namespace tenure;

namespace v2 {
std::string calls;
}

struct overloaded {
  using value_type = const char*;
  static void retain(const char* /*text*/) { v2::calls += "retain "; }
  static void retain(char* /*text*/) { v2::calls += "wrong "; }
  static void close(const char* /*text*/) { v2::calls += "close "; }
  static void close(char* /*text*/) { v2::calls += "wrong "; }
};

TEST_CASE("a kind's overload for its own value type is called") {
  { const auto text = reference<overloaded>::retain("text"); }
  CHECK(v2::calls == "retain close ");
}

TEST_CASE("the closer of memory is a function of T*") {
  const handle<char*, &kinds::memory<char>::close> first{strdup("text")};
  const std::unique_ptr<char, void (*)(char*)> second{strdup("text"), kinds::memory<char>::close};
  CHECK(std::strcmp(first.get(), second.get()) == 0);
}
