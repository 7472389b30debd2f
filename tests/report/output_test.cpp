// Set TENURE_UPDATE_EXPECTED=1 to rewrite the files in expected/.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>
#include <sstream>
#include <string>
#include <tenure/detail/check/finish.hpp>
#include <tenure/detail/report/text.hpp>
#include <tenure/report.hpp>

#include "../support/samples.hpp"

using namespace samples;
using namespace tenure;
using detail::contains;

namespace {

report finished(report result, const char* rules = nullptr) {
  detail::finish(result, detail::settings(), rules);
  result.process = 4711;
  result.program = "/home/ada/client";
  return result;
}

void expect(const char* name, const std::string& actual) {
  const std::string path = std::string(EXPECTED_FOLDER "/") + name;
  if (std::getenv("TENURE_UPDATE_EXPECTED") != nullptr) REQUIRE(detail::host::replace_content(path, actual, 1000));
  std::string expected;
  REQUIRE(detail::host::read_whole(path, 1, expected) == "");
  CHECK(actual == expected);
}

call_stack through_fabric(const char* allocator, const char* function) {
  return {intercepted(allocator), in_library(function, "libfabric.so.1", 0x2f42d),
          in_source("copy_info(fi_info*)", "client.cpp", 20, "_Z9copy_infoP7fi_info"),
          in_source("main", "client.cpp", 61), in_library("__libc_start_main", "libc.so.6", 0x27305)};
}

finding of(resource_class resource, const char* name, finding found, const char* detail = "") {
  found.resource = resource;
  found.name = name;
  found.detail = detail;
  return found;
}

finding listed(finding found, leak_state state, const char* reason = "") {
  found.fails = false;
  found.state = state;
  found.reason = reason;
  return found;
}

report lost_copy() {
  finding copy = of(resource_class::wrapped, "fi_info", leak(through_fabric("malloc", "fi_dupinfo"), {1, 120}));
  copy.held = {held(through_fabric("calloc", "fi_dupinfo"), {5, 480}),
               held(through_fabric("realloc", "fi_dupinfo"), {4, 28})};
  report result = report_of("exit", {copy});
  result.reachable = {3, 62};
  return finished(result);
}

report every_leak() {
  const frame main = in_source("main", "client.cpp", 61);
  finding ring =
      leak({intercepted("_Znwm"),
            in_source("std::shared_ptr<node> std::make_shared<node, int>(int&&)", "shared_ptr.h", 9, "_ZSt1f"),
            in_source("link()", "graph.cpp", 7), in_source("build()", "graph.cpp", 30), main},
           {1, 16});
  ring.held = {held(ring.stack, {1, 24}),
               of(resource_class::wrapped, "sqlite3", held({in_source("node::node()", "graph.cpp", 3), main}, {2, 0}))};
  ring.held[0].stack[2].line = 8;
  ring.cycle = ring.held[0].cycle = true;
  finding twice =
      of(resource_class::wrapped, "gzFile", leak({in_source("b()", "z.cpp", 9), main}, {2, 0}), "adopted twice");
  twice.problem = problem::misuse;
  twice.other_role = "first adopted";
  twice.other_stack = {in_source("a()", "z.cpp", 4), main};
  call_stack recursive(7, in_source("walk(int)", "tree.cpp", 5));
  recursive[0] = intercepted("mmap");
  report result = report_of(
      "exit", {ring, twice, leak(through_fabric("malloc", "fi_getinfo"), {3, 300}), leak(malloc_in("legacy"), {2, 64}),
               of(resource_class::mapping, "mapping", leak(recursive, {2, 8192})),
               of(resource_class::descriptor, "descriptor", leak({}, {1, 0}), "/etc/hosts"),
               of(resource_class::thread, "thread", leak({intercepted("pthread_create"), main}, {3, 0}),
                  "ended without being joined"),
               listed(leak(malloc_in("pool"), {1, 32}), leak_state::possibly_lost),
               listed(leak(malloc_in("cache"), {4, 16}), leak_state::reachable),
               listed(of(resource_class::wrapped, "FILE", leak({main}, {1, 0})), leak_state::reachable,
                      "on a live thread's stack")});
  result.gaps = {"thread 4712 did not stop within 1000 ms"};
  result.notes = {"a note"};
  return finished(result, "leak:legacy");
}

report growth() {
  finding block = leak(through_fabric("calloc", "fi_enable"), {40, 11200});
  block.problem = problem::growth;
  block.state = leak_state::reachable;
  block.count_per_cycle = 1;
  block.bytes_per_cycle = 280;
  block.chain = {{"global endpoints", {}}, {"block of 48 bytes", malloc_in("open_domain()")}};
  finding thread = of(resource_class::thread, "thread", block);
  thread.stack[0].symbol = "pthread_create";
  thread.size = {4, 0};
  thread.count_per_cycle = 0.1;
  thread.bytes_per_cycle = 0;
  thread.chain.clear();
  for (std::uint64_t cycle = 1; cycle <= 40; ++cycle) {
    block.series.push_back({cycle, 280 * cycle});
    thread.series.push_back({cycle / 10, 0});
  }
  finding set_up = listed(leak(malloc_in("load_tables()"), {2, 4096}), leak_state::reachable);
  set_up.problem = problem::setup;
  report result = report_of("growth", {set_up, thread, block});
  result.cycles = 40;
  result.rss_before = 10 << 20;
  result.rss_after = 113 << 19;
  return finished(result);
}

report error_paths() {
  finding left = leak(malloc_in("open_database()"), {1, 64});
  left.other_role = "failed call";
  left.other_stack = malloc_in("open_database()", 24);
  left.replay = 2;
  finding crash = left;
  crash.problem = problem::crash;
  crash.detail = "killed by SIGSEGV";
  crash.stack.clear();
  crash.size = {1, 0};
  crash.replay = 5;
  report result = report_of("fail_each", {left, crash});
  result.cycles = 7;
  return finished(result);
}

}  // namespace

TEST_CASE("text of each check") {
  expect("lost_copy.txt", to_string(lost_copy()));
  expect("every_leak.txt", to_string(every_leak()));
  detail::text_options whole;
  whole.full_stacks = true;
  expect("every_frame.txt", detail::to_text(every_leak(), whole));
  expect("growth.txt", to_string(growth()));
  expect("fail_each.txt", to_string(error_paths()));

  finding site = leak(malloc_in("format()"), {3, 96});
  site.problem = problem::budget;
  site.detail = "3 allocations, where 2 are allowed";
  finding live = listed(leak(malloc_in("cache()"), {4, 16}), leak_state::reachable);
  const report snapshot = finished(report_of("snapshot", {live}));
  live.chain.assign(20, {"block of 16 bytes", malloc_in("push()")});
  live.chain[0] = {"stack of thread 4711", {}};
  report partial = report_of("scope", {});
  partial.gaps = {"/proc cannot be read"};
  std::ostringstream out;
  out << finished(report_of("budget", {site})) << snapshot << finished(report_of("why_alive", {live}))
      << finished(partial) << finished(report_of("scope", {}), "oops") << finished(report_of("growth", {})) << report()
      << verdict::not_checked << '\n';
  expect("others.txt", out.str());
}

TEST_CASE("JSON") {
  expect("growth.json", to_json(growth()));
  expect("lost_copy.json", to_json(lost_copy()));
}

TEST_CASE("show, max_findings and full_paths choose what is printed") {
  const report result = every_leak();
  detail::text_options options;
  options.show = detail::show_level::failing;
  CHECK_FALSE(contains(detail::to_text(result, options), "pool"));
  CHECK(contains(detail::to_text(result, options), "2 findings do not fail; show=listed prints them"));
  options.show = detail::show_level::listed;
  CHECK(contains(detail::to_text(result, options), "pool"));
  CHECK_FALSE(contains(detail::to_text(result, options), "cache"));
  options.max_findings = 1;
  options.full_paths = true;
  options.print_suppressions = false;
  const std::string text = detail::to_text(result, options);
  CHECK(contains(text, "7 more findings left out by max_findings=1"));
  CHECK(contains(text, "#1 walk(int) /home/ada/src/tree.cpp:5"));
  CHECK_FALSE(contains(text, "leak:legacy"));
}

TEST_CASE("what is held is summed by line, and only the largest lines are printed") {
  finding holder = leak(malloc_in("open()"), {1, 8});
  for (unsigned path = 0; path < 30; ++path) {
    holder.held.push_back(held(malloc_in("fill()", 100 + path / 2), {1, 100 + path / 2}));
    holder.held.back().stack[2].line = path;
  }
  const std::string text = to_string(finished(report_of("exit", {holder})));
  CHECK(contains(text, "  Indirect leak of 228 bytes in 2 blocks\n    fill (client.cpp:114) called malloc\n"));
  CHECK(
      contains(text, "(client.cpp:103) called malloc\n  Indirect leak of 606 bytes in 6 resources from 3 other lines"));
}

TEST_CASE("a stack that has no frame of the user's is shown whole") {
  const call_stack foreign{intercepted("malloc"), in_library("a", "libz.so", 1), in_library("b", "libz.so", 2),
                           in_library("c", "libz.so", 3)};
  CHECK(contains(to_string(finished(report_of("exit", {leak(foreign, {1, 8})}))),
                 "#0 malloc\n    #1 a libz.so+0x1\n    #2 b libz.so+0x2\n    #3 c libz.so+0x3\n"));
}

TEST_CASE("hostile names cannot reach the terminal or break the JSON") {
  const char* name = "a\033[2J\n\"\\\xff\xc2\x9b\xc3\xa9\xed\xa0\x80";
  const report result =
      finished(report_of("exit", {of(resource_class::descriptor, "descriptor", leak({}, {1, 0}), name)}));
  CHECK(contains(to_string(result), "(a\\x1b[2J\\x0a\"\\\\xff\\xc2\\x9b\xc3\xa9\\xed\\xa0\\x80)"));
  CHECK(contains(to_json(result), "\"a\\u001b[2J\\u000a\\\"\\\\\\ufffd\xc2\x9b\xc3\xa9\\ufffd\\ufffd\\ufffd\""));
}

TEST_CASE("characters that reorder a line are spelled out") {
  CHECK(detail::printable(std::string("\xe2\x80") + "\xae") == R"(\xe2\x80\xae)");
  CHECK(detail::printable(std::string("\xe2\x81") + "\xa6") == R"(\xe2\x81\xa6)");
  CHECK(detail::printable("\xe2\x82\xac") == "\xe2\x82\xac");
}

TEST_CASE("fractions") {
  CHECK(detail::fraction(0.1, 6) == "0.1");
  CHECK(detail::fraction(-2.9996, 3) == "-3");
  CHECK(detail::fraction(-0.0001, 3) == "0");
  CHECK(detail::fraction(100, 0) == "100");
  CHECK(detail::fraction(NAN, 3) == "0");
  CHECK(detail::fraction(INFINITY, 3) == "0");
}

TEST_CASE("short names") {
  const char* const cases[][2] = {
      {"copy_info(fi_info*)", "copy_info"},
      {"std::vector<int, std::allocator<int> >& ns::make<int (*)(), 3>(int) const &", "ns::make"},
      {"(anonymous namespace)::a::operator()(int) const", "a::operator()"},
      {"a::f() const::{lambda(int)#1}::operator()(int) const", "a::f::{lambda#1}::operator()"},
      {"bool operator< <int>(a<int>, a<int>)", "operator<"},
      {"a<int>::operator->() const", "a::operator->"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"a::operator unsigned int() const", "a::operator unsigned int"},
      {"name[abi:cxx11](int)", "name"},
      {"char const* cooperator<1>(int (&) [3])", "cooperator"},
      {"<lambda>", "<lambda>"},
  };
  for (const auto& each : cases) CHECK(detail::short_name(each[0]) == each[1]);
  CHECK(detail::demangle("_Z1fi.constprop.0") == "f(int)");
  CHECK(detail::demangle("i") == "i");
}
