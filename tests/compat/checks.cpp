// The checks, reports and recorder of release 0.1.
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <tenure/boost.hpp>
#include <tenure/tenure.hpp>
#include <type_traits>
#include <vector>

extern "C" {
void __lsan_ignore_object(const void*);
void __lsan_disable();
void __lsan_enable();
void __lsan_register_root_region(const void*, std::size_t);
void __lsan_unregister_root_region(const void*, std::size_t);
int __lsan_do_recoverable_leak_check();
void __lsan_do_leak_check();
}

namespace {

void* volatile escaped;
int failures = 0;

void number_close(int /*number*/) {}
using number = tenure::handle<int, number_close, -1>;

void allocate_and_free() {
  escaped = std::malloc(16);
  std::free(escaped);
  escaped = nullptr;
}

template <class Type, class... Fields>
constexpr bool all_are(const Fields&... /*fields*/) {
  return (std::is_same_v<Type, Fields> && ...);
}

}  // namespace

TEST_CASE("a check and its report") {
  tenure::leak_check check{tenure::threads::current};
  const number live{1};
  const tenure::report left = check.report();
  CHECK((left.verdict() == tenure::verdict::failed && !left.clean() && left.check == "scope"));
  REQUIRE_FALSE(left.findings.empty());
  const tenure::finding& found = left.findings[0];
  CHECK((found.fails && found.problem == tenure::problem::leak && found.state == tenure::leak_state::lost));
  CHECK((found.resource == tenure::resource_class::wrapped && found.size.count == 1));
  CHECK_FALSE(tenure::to_boost(found.stack).empty());
  std::ostringstream text;
  text << left << left.verdict();
  CHECK(text.str() == tenure::to_string(left) + tenure::to_string(tenure::verdict::failed));
  CHECK(tenure::to_json(left).find("tenure-report") != std::string::npos);
  CHECK_FALSE(check.settle().clean());
}

TEST_CASE("the fields and enumerators of a report") {
  const tenure::report whole;
  const tenure::finding found;
  const tenure::frame call;
  const tenure::chain_link link;
  const tenure::library_total total;
  const tenure::suppression_use use;
  CHECK(whole.verdict() == tenure::verdict::not_checked);
  CHECK(all_are<std::string>(whole.program, found.id, found.name, found.detail, found.reason, found.other_role,
                             found.rule, call.function, call.symbol, call.file, call.module, link.what, total.module,
                             use.rule, use.source));
  CHECK(all_are<tenure::amount>(whole.lost, whole.indirectly_lost, whole.possibly_lost, whole.reachable,
                                whole.suppressed, total.lost, use.matched));
  CHECK(all_are<tenure::call_stack>(found.stack, found.other_stack, link.stack));
  CHECK(all_are<std::vector<std::string>>(whole.gaps, whole.errors, whole.notes));
  CHECK(all_are<std::uint64_t>(whole.process, whole.cycles, whole.rss_before, whole.rss_after, found.replay,
                               found.size.bytes));
  CHECK(all_are<double>(found.count_per_cycle, found.bytes_per_cycle));
  CHECK(all_are<bool>(found.cycle, call.inlined, call.start_up));
  CHECK(found.lead + call.line + call.offset + call.address == 0);
  CHECK((whole.libraries.empty() && whole.suppressions.empty()));
  CHECK((found.held.empty() && found.chain.empty() && found.series.empty()));

  using tenure::leak_state;
  using tenure::problem;
  using tenure::resource_class;
  CHECK(all_are<tenure::verdict>(tenure::verdict::clean, tenure::verdict::incomplete));
  CHECK(all_are<problem>(problem::misuse, problem::growth, problem::setup, problem::budget, problem::crash));
  CHECK(all_are<leak_state>(leak_state::indirectly_lost, leak_state::possibly_lost, leak_state::reachable));
  CHECK(all_are<resource_class>(resource_class::heap, resource_class::mapping, resource_class::descriptor,
                                resource_class::stream, resource_class::thread, resource_class::key));
}

TEST_CASE("the failure handler") {
  const tenure::failure_handler before = tenure::set_failure_handler([](const tenure::report&) { ++failures; });
  number live;
  {
    tenure::leak_check dismissed{tenure::threads::all};
    live.reset(1);
    dismissed.dismiss();
  }
  {
    const tenure::leak_check unread;
    live.reset(2);
  }
  tenure::set_failure_handler(before);
  CHECK(failures == 1);
}

TEST_CASE("keeping, and asking why") {
  const tenure::leak_check check;
  number by_reference{1};
  number by_range{2};
  tenure::keep(by_reference);
  tenure::keep(&by_range, sizeof by_range);
  CHECK(tenure::keep(new number{3}) != nullptr);
  {
    const tenure::keep_scope on_purpose;
    CHECK(number{4}.hand_over() == 4);
  }
  CHECK(check.report().clean());

  escaped = std::malloc(16);
  CHECK_FALSE(tenure::why_alive(escaped).findings.at(0).chain.empty());
  std::free(escaped);
}

TEST_CASE("growth") {
  tenure::growth_options options;
  options.warm_up = 2;
  options.min_cycles = 40;
  options.max_cycles = 1000;
  options.max_seconds = 300;
  options.max_bytes = 1 << 20;
  options.progress = false;
  CHECK(tenure::check_growth(allocate_and_free, options).clean());

  tenure::growth_watch watch{2};
  for (int cycle = 0; cycle < 200; ++cycle) watch.mark();
  CHECK(watch.report().clean());

  const tenure::snapshot before;
  const std::vector<char> loaded(4096);
  const tenure::snapshot after;
  CHECK((after - before).findings.at(0).size.bytes == 4096);
  CHECK_FALSE(after.report().findings.empty());
}

TEST_CASE("error paths and budgets") {
  tenure::fail_each_options options;
  options.keep_failing = true;
  options.isolate = false;
  options.warm_up = true;
  options.replay = 0;
  options.max_runs = 10;
  options.hang_seconds = 300;
  CHECK(tenure::fail_each(allocate_and_free, options).clean());

  const tenure::budget limit{tenure::max_allocations{0}, tenure::max_peak_bytes{8}};
  allocate_and_free();
  const tenure::amount spent = limit.spent();
  CHECK_FALSE(limit.report().clean());
  CHECK((spent.count == 1 && spent.bytes == 16));
}

TEST_CASE("the recorder and configure") {
  CHECK(tenure::configure("max_findings=0"));
  const tenure::handle<std::FILE*, std::fclose> file{std::tmpfile()};
  tenure::recorder recorder(fileno(file.get()), tenure::recorder::on_request);
  CHECK((recorder.recording() && recorder.error().empty()));
  recorder.capture();
  recorder.stop();
  CHECK((recorder.frames() == 1 && recorder.dropped() == 0));
  CHECK(tenure::recorder("/dev/null", 100).recording());
}

TEST_CASE("LeakSanitizer's annotations") {
  __lsan_ignore_object(escaped = std::malloc(8));
  __lsan_disable();
  escaped = std::malloc(8);
  __lsan_enable();
  escaped = nullptr;
  __lsan_register_root_region(&failures, sizeof failures);
  __lsan_unregister_root_region(&failures, sizeof failures);
  CHECK(__lsan_do_recoverable_leak_check() == 0);
  const auto ends_the_checks = __lsan_do_leak_check;
  escaped = reinterpret_cast<void*>(ends_the_checks);  // Linked, not called: the check at exit is still wanted.
}
