#include <dlfcn.h>
#include <doctest/doctest.h>
#include <link.h>

#include <algorithm>
#include <boost/stacktrace.hpp>
#include <cstdlib>
#include <string>
#include <tenure/boost.hpp>
#include <tenure/detail/symbols/globals.hpp>
#include <tenure/detail/symbols/names.hpp>
#include <tenure/detail/symbols/spelling.hpp>
#include <thread>

#include "../support/samples.hpp"

using namespace tenure;

namespace names_test {

long cursors[4] = {1};

std::string& lazy() {
  static std::string first_used = "x";
  return first_used;
}

int& constant() {
  static int from_the_start = 1;
  return from_the_start;
}

frame place_of(const void* address) {
  Dl_info info;
  link_map* module = nullptr;
  REQUIRE(dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0);
  char buffer[4096];
  frame call;
  call.module = module->l_name[0] != '\0' ? module->l_name : detail::host::executable(buffer, sizeof buffer);
  call.offset = reinterpret_cast<std::uintptr_t>(address) - module->l_addr;
  return call;
}

__attribute__((noinline)) frame caller() {
  const char* const returns_to = static_cast<const char*>(__builtin_return_address(0));
  frame call = place_of(returns_to - 1);
  call.address = reinterpret_cast<std::uintptr_t>(returns_to);
  return call;
}

constexpr unsigned inner_line = __LINE__ + 1;
__attribute__((always_inline)) inline void inner(call_stack& stack) { stack.push_back(caller()); }

constexpr unsigned outer_line = __LINE__ + 1;
__attribute__((noinline)) void outer(call_stack& stack) { inner(stack); }

call_stack named(call_stack stack) {
  std::vector<std::string> notes;
  detail::name_stacks({&stack}, "", 20000, notes);
  return stack;
}

}  // namespace names_test

using namespace names_test;

TEST_CASE("threads name the same frames at once, inlined ones too") {
  call_stack bare = {samples::intercepted("_Znwm")};
  outer(bare);
  call_stack results[4];
  std::vector<std::thread> threads;
  for (call_stack& each : results) threads.emplace_back([&] { each = named(bare); });
  for (std::thread& each : threads) each.join();
  for (const call_stack& stack : results) {
    REQUIRE(stack.size() == 3);
    CHECK(stack[0].function == "operator new(unsigned long)");
    CHECK(detail::short_name(stack[1].function) == "names_test::inner");
    CHECK(stack[1].inlined);
    CHECK(stack[1].line == inner_line);
    CHECK(detail::starts_with(stack[2].symbol, "_ZN10names_test5outer"));
    CHECK(detail::base_name(stack[2].file) == "names_test.cpp");
    CHECK(stack[2].line == outer_line);
    CHECK_FALSE(stack[2].inlined);
  }

  const std::vector<boost::stacktrace::frame> frames = to_boost(results[0]);
  REQUIRE(frames.size() == 1);
  CHECK(place_of(frames[0].address()).offset == bare[1].offset);
}

TEST_CASE("more offsets than one command takes") {
  const frame start = place_of(reinterpret_cast<const void*>(&outer));
  call_stack stack(9000, start);
  for (std::size_t i = 0; i < stack.size(); ++i) stack[i].offset += i;
  std::vector<std::string> notes;
  const std::uintptr_t last = stack.back().offset;
  detail::name_stacks({&stack}, "", 20000, notes);
  CHECK(notes.empty());
  CHECK(detail::names_in(start.module).find(last) != nullptr);
  CHECK(stack[0].line == outer_line);
}

TEST_CASE("a long name is demangled only where the stack has room") {
  const auto demangled = [](void* result) -> void* {
    *static_cast<std::string*>(result) = detail::demangle("_Z1f" + std::string(1000, 'i'));
    return nullptr;
  };
  std::string name;
  demangled(&name);
  CHECK(detail::starts_with(name, "f(int, int"));
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 * 1024);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &small, demangled, &name) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small);
  CHECK(detail::starts_with(name, "_Z1fii"));
}

TEST_CASE("libc's functions have their public names") {
  void* const libc = dlopen("libc.so.6", RTLD_NOW);
  CHECK(named({place_of(dlsym(libc, "strdup"))}).back().function == "strdup");
  dlclose(libc);
}

TEST_CASE("a file that is gone or is no program gives no names and a note") {
  const samples::scratch_file text("not a program");
  for (const std::string& path : {std::string("/no/such.so"), "./" + text.path()}) {
    call_stack stack(1);
    stack[0].module = path;
    std::vector<std::string> notes;
    detail::name_stacks({&stack}, "", 20000, notes);
    CHECK(stack.at(0).function.empty());
    CHECK(detail::contains(notes.at(0), path));
  }
}

TEST_CASE("globals") {
  const frame place = place_of(cursors);
  CHECK(detail::name_global(place.module, place.offset) == "names_test::cursors");
  CHECK(detail::name_global(place.module, place.offset + 8) == "names_test::cursors+8");
  CHECK(detail::name_global(place.module, place_of(reinterpret_cast<const void*>(&outer)).offset).empty());
  CHECK(detail::name_global(place.module, ~std::uintptr_t{0}).empty());

  const std::vector<detail::static_object> guarded = detail::guarded_local_statics(place.module);
  const auto has = [&](const void* object, std::size_t size) {
    return std::any_of(guarded.begin(), guarded.end(), [&](const detail::static_object& each) {
      return each.offset == place_of(object).offset && each.size >= size;
    });
  };
  CHECK(has(&lazy(), sizeof(std::string)));
  CHECK_FALSE(has(&constant(), 0));
}
