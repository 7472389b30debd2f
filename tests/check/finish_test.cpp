#include <doctest/doctest.h>

#include <string>
#include <tenure/detail/check/finish.hpp>
#include <tenure/detail/settings/parse.hpp>
#include <tenure/report.hpp>

#include "../support/samples.hpp"

using namespace samples;
using namespace tenure;
using detail::contains;

namespace {

report finished(report result, const std::string& text = "", const char* built_in = nullptr) {
  detail::settings options;
  REQUIRE(detail::parse_settings(options, text.c_str()));
  detail::finish(result, options, built_in);
  return result;
}

finding finished(const call_stack& stack, const std::string& text = "") {
  return finished(report_of("exit", {leak(stack, {1, 8})}), text).findings.at(0);
}

report with_rules(const std::string& rules, const report& result, const std::string& more = "") {
  const scratch_file file(rules);
  return finished(result, "suppressions=" + file.path() + more);
}

report one_leak(std::uint64_t count = 1) { return report_of("exit", {leak(malloc_in("parse"), {count, 40 * count})}); }

report tree(bool is_cycle) {
  finding parent = leak(malloc_in("parent"), {1, 40});
  parent.held = {held(malloc_in("child"), {1, 77}), held(malloc_in("sibling"), {2, 10})};
  parent.cycle = parent.held[0].cycle = is_cycle;
  return report_of("exit", {parent});
}

std::string entry(const std::string& lines) { return "{\n name\n Memcheck:Leak\n" + lines + "\n}\n"; }

}  // namespace

TEST_CASE("the lead is the user's own frame") {
  const frame user = in_source("copy_info", "client.cpp", 20);
  frame in_header = in_source("allocate", "", 137);
  in_header.file = "/usr/include/c++/12/bits/new_allocator.h";
  const frame without_lines = in_source("std::vector<int>::push_back(int&&)", "", 0, "_ZNSt6vectorIiE9push_backEOi");
  const frame library = in_library("fi_dupinfo", "libfabric.so.1", 0x2f42d);
  const frame libc = in_library("strdup", "libc.so.6", 0x9e);
  CHECK(finished({intercepted("malloc"), libc, library, user}).lead == 3);
  CHECK(finished({intercepted("_Znwm"), in_header, without_lines, user}).lead == 3);
  CHECK(finished({intercepted("malloc"), libc, library}).lead == 2);
  CHECK(finished({intercepted("malloc"), libc}).lead == 1);
  CHECK(finished({intercepted("malloc"), library, user}, "third_party=/opt").lead == 1);
  CHECK(finished(call_stack{}).lead == 0);
}

TEST_CASE("tenure's frames go, but not those that only mention its types") {
  frame unqualified = in_source("basic_handle", "", 9);
  unqualified.file = "/opt/include/tenure/handle.hpp";
  const finding found = finished({in_source("tenure::detail::f()", "a.cpp", 1, "_ZN6tenure6detail1fEv"), unqualified,
                                  in_source("lambda in tenure", "a.cpp", 2, "_ZZNK6tenure1a1fEvENKUlvE_clEv"),
                                  in_source("use(tenure::report)", "a.cpp", 3, "_Z3useN6tenure6reportE"),
                                  in_source("tenure::report make<int>()", "a.cpp", 4, "_Z4makeIiEN6tenure6reportEv"),
                                  in_source("tenures::f()", "tenure/a.cpp", 5, "_ZN7tenures1fEv")});
  REQUIRE(found.stack.size() == 3);
  CHECK(found.stack[0].line == 3);
}

TEST_CASE("findings that look alike are merged, and the rest sorted") {
  finding second_call = leak(malloc_in("a"), {2, 20});
  second_call.stack[1].offset += 5;
  second_call.stack[3].offset += 5;
  finding listed = leak(malloc_in("a"), {1, 9000});
  listed.fails = false;
  finding holder = leak(malloc_in("holder"), {1, 1});
  holder.held = {held(malloc_in("x"), {1, 30}), held(malloc_in("y"), {1, 50}), held(malloc_in("x"), {1, 30})};
  const report result = finished(report_of(
      "exit", {listed, leak(malloc_in("a"), {1, 10}), leak(malloc_in("a", 21), {1, 5}), second_call, holder}));
  REQUIRE(result.findings.size() == 4);
  CHECK(result.findings[0].size.count == 3);
  CHECK(result.findings[0].size.bytes == 30);
  CHECK(result.findings[0].repeats);
  REQUIRE(result.findings[1].held.size() == 2);
  CHECK(result.findings[1].held[0].size.bytes == 60);
  CHECK(result.findings[2].size.bytes == 5);
  CHECK_FALSE(result.findings[3].fails);
}

TEST_CASE("an id survives moved lines, other addresses, inlining and recursion") {
  const std::string id = finished(malloc_in("ns::parse(int)")).id;
  CHECK(id == "7ef1b334281834a5");  // Saved baselines depend on this very value.
  call_stack rebuilt = malloc_in("parse", 300);
  rebuilt[0].symbol = "calloc";
  rebuilt[1].inlined = true;
  rebuilt[1].module = rebuilt[2].module = "/elsewhere/client";
  rebuilt.insert(rebuilt.begin() + 1, rebuilt[1]);
  CHECK(finished(rebuilt).id == id);
  CHECK(finished(malloc_in("ns::print(int)")).id != id);
  CHECK(finished(malloc_in("DOCTEST_ANON_FUNC_4()")).id == finished(malloc_in("DOCTEST_ANON_FUNC_16()")).id);
}

TEST_CASE("strict fails on what is listed and on gaps") {
  finding listed = leak(malloc_in("a"), {1, 8});
  listed.fails = false;
  CHECK(finished(report_of("exit", {listed})).clean());
  CHECK(finished(report_of("exit", {listed}), "strict=1").verdict() == verdict::failed);
  CHECK(finished(report_of("snapshot", {listed}), "strict=1").clean());
  listed.problem = problem::setup;
  CHECK(finished(report_of("growth", {listed}), "strict=1").clean());
  report partial = report_of("exit", {});
  partial.gaps.emplace_back("a thread did not stop");
  CHECK(finished(partial).verdict() == verdict::incomplete);
  CHECK(finished(partial, "strict=1").verdict() == verdict::failed);
}

TEST_CASE("a rule takes a finding with all it holds, or one held entry") {
  const report whole = with_rules("leak:parent", tree(false));
  CHECK(whole.clean());
  CHECK(whole.suppressed.bytes == 127);
  CHECK(whole.lost.count + whole.indirectly_lost.count == 0);
  CHECK(whole.libraries.empty());
  REQUIRE(whole.suppressions.size() == 1);
  CHECK(whole.suppressions[0].matched.count == 4);

  const report part = with_rules("leak:child", tree(false));
  CHECK(part.findings.at(0).held.size() == 1);
  CHECK(part.indirectly_lost.bytes == 10);
  CHECK(part.libraries.at(0).lost.bytes == 50);

  CHECK(with_rules("leak:child", tree(true)).clean());
  CHECK_FALSE(with_rules("leak:sibling", tree(true)).clean());
}

TEST_CASE("rules apply to every kind of resource and check") {
  finding found = leak({intercepted("open"), in_source("load", "a.cpp", 3)}, {1, 0});
  found.resource = resource_class::descriptor;
  const std::string descriptors = "{\nn\nCoreError:FdNotClosed\n...\nfun:*\n}";
  CHECK(with_rules(descriptors, report_of("scope", {found})).clean());
  CHECK_FALSE(with_rules(descriptors, one_leak()).clean());
  for (const problem kind : {problem::misuse, problem::growth, problem::budget}) {
    found.problem = kind;
    CHECK(with_rules("leak:load", report_of("growth", {found})).clean() == (kind != problem::misuse));
    CHECK(with_rules(entry("fun:open"), report_of("growth", {found})).clean() == (kind != problem::misuse));
    CHECK(with_rules("{\nn\nMemcheck:Free\nfun:open\n}", report_of("scope", {found})).clean() ==
          (kind == problem::misuse));
  }
  frame unknown;
  unknown.address = 0x1234;
  CHECK(with_rules("leak:<unknown module>", report_of("exit", {leak({unknown}, {1, 1})})).clean());
  CHECK(with_rules(entry("fun:???"), report_of("exit", {leak({unknown}, {1, 1})})).clean());
}

TEST_CASE("rules in the program apply too") {
  CHECK(finished(one_leak(), "", "leak:parse\n").clean());
  CHECK_FALSE(finished(one_leak(), "", "leak:print\n").clean());
  CHECK(contains(finished(one_leak(), "", "parse").errors.at(0), "__lsan_default_suppressions:1:"));
}

TEST_CASE("a rule is unused only if no check of the process used it") {
  const scratch_file file("leak:parse\nleak:nothing\n");
  const std::string options = "unused_rules=1:suppressions=" + file.path();
  report in_test = one_leak();
  in_test.check = "scope";
  CHECK(finished(in_test, options).suppressions.size() == 1);
  const report at_exit = finished(report_of("exit", {}), options);
  REQUIRE(at_exit.suppressions.size() == 1);
  CHECK(at_exit.suppressions[0].rule == "leak:nothing");
  CHECK(detail::ends_with(at_exit.suppressions[0].source, file.path() + ":2"));
}

TEST_CASE("each ready rule suppresses its finding and not another") {
  for (const char* name :
       {"parse", "ns::f(int*)", "main::$_0::operator()() const", "caf\xc3\xa9", "(below main)", "realloc"}) {
    CAPTURE(name);
    const report result = report_of("exit", {leak(malloc_in(name), {1, 8}), leak(malloc_in("other"), {1, 4})});
    const std::string rules = finished(result, "print_rules=1").findings.at(0).rule;
    // A LeakSanitizer rule for a function named realloc would hide every leak from the real one.
    CHECK((rules[0] == '#') == (std::string(name) == "realloc"));
    for (const std::string& rule : {rules.substr(0, rules.find('\n')), rules.substr(rules.find('\n'))}) {
      if (rule[0] == '#') continue;
      const report left = with_rules(rule, result);
      REQUIRE(left.findings.size() == 1);
      CHECK(left.findings[0].size.bytes == 4);
    }
  }
}

TEST_CASE("the way a file was saved makes no difference") {
  for (const std::string& plain : {std::string("# old\nrace:x\nleak:^parse$\n"), entry("fun:malloc\nfun:parse")}) {
    const auto with_line_ends = [&](const std::string& end) {
      std::string out;
      for (const char c : plain) out += c == '\n' ? end : std::string(1, c);
      return out;
    };
    std::string little = "\xff\xfe", big = "\xfe\xff";
    for (const char c : with_line_ends("\r\n")) {
      little += {c, '\0'};
      big += {'\0', c};
    }
    for (const std::string& saved : {plain, with_line_ends("\r\n"), with_line_ends("\r"), with_line_ends(" \t\n\r\n\t"),
                                     "\xef\xbb\xbf" + plain, plain.substr(0, plain.size() - 1), little, big}) {
      CAPTURE(saved);
      CHECK(with_rules(saved, one_leak()).clean());
    }
  }
  CHECK(detail::plain_text({"\xff\xfe\xe9\x00\xac\x20\x3d\xd8\x00\xde", 10}) ==
        "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\n");
}

TEST_CASE("a malformed file fails even a clean report, and names the line") {
  const struct {
    std::string text;
    const char* expected;
  } cases[] = {
      {"leak:a\n\nleak:\n", ":3: expected a pattern"},
      {"leak:^", ":1: expected a pattern"},
      {"leek:a", ":1: expected 'leak:PATTERN'"},
      {"leak", ":1: expected 'leak:PATTERN'"},
      {std::string("leak:a\0b", 8), ":1: expected 'leak:PATTERN'"},
      {"\n{\nname\nMemcheck:Leak\nfun:a\n", ":2: this entry has no closing"},
      {"{\nname\nMemcheck:Cond\nfun:a\n{\n", ":5: expected '}'"},
      {"{\nMemcheck:Leak\nfun:a\n}", ":3: expected a tool and a kind"},
      {"{\nname\nMemcheck:Laek\nfun:a\n", ":1: this entry has no closing"},
      {"{\n}", ":2: expected the entry's name"},
      {entry("..."), ":5: expected a 'fun:'"},
      {entry("fun:"), ":4: expected a pattern"},
      {entry("func:a"), ":4: expected 'fun:', 'obj:', 'src:', '...' or '}', but found 'func:a'"},
      {entry("match-leak-kinds: sure\nfun:a"), ":4: expected all, none"},
  };
  for (const auto& each : cases) {
    const report result = with_rules(each.text, report_of("scope", {}));
    REQUIRE_MESSAGE(result.errors.size() == 1, each.text);
    CHECK_MESSAGE(contains(result.errors[0], each.expected), result.errors[0]);
    CHECK(result.verdict() == verdict::failed);
  }
  CHECK(contains(finished(report_of("scope", {}), "suppressions=/no/such").errors.at(0), "/no/such"));
  CHECK(contains(with_rules(std::string((16 << 20) + 1, '#'), one_leak()).errors.at(0), "limit of 16 MiB"));
}

TEST_CASE("a file is read again once it changes") {
  const scratch_file file("leak:parse\n");
  CHECK(finished(one_leak(), "suppressions=" + file.path()).clean());
  file.write("leak:something_else\n");
  CHECK_FALSE(finished(one_leak(), "suppressions=" + file.path()).clean());
}

TEST_CASE("patterns that would take a backtracking matcher for ever") {
  std::string stars, gaps;
  for (int i = 0; i < 60; ++i) {
    stars += "*a";
    gaps += "...\nfun:a*\n";
  }
  const std::string name(300, 'a');
  const report deep = report_of("exit", {leak(call_stack(200, in_source(name.c_str(), "x", 1)), {1, 1})});
  const report result = with_rules("leak:" + stars + "b\n" + entry("fun:" + stars + "b") + entry(gaps + "fun:b"), deep);
  CHECK(result.errors.empty());
  CHECK(result.findings.size() == 1);
  CHECK(with_rules(entry(gaps + "fun:" + stars), deep).clean());
}

TEST_CASE("a baseline passes old findings, but not new ones or larger counts") {
  const scratch_file saved(to_json(finished(one_leak(3))));
  const std::string options = "baseline=" + saved.path();
  CHECK(finished(one_leak(2), options).clean());
  const report same = finished(one_leak(3), options);
  CHECK(same.clean());
  CHECK(same.lost.count == 0);
  CHECK(same.suppressions.at(0).matched.bytes == 120);
  CHECK(finished(one_leak(4), options).findings.at(0).reason == "the baseline allows 3 from here, and now there are 4");
  CHECK_FALSE(finished(tree(false), options).clean());
  const report two_lines =
      report_of("exit", {leak(malloc_in("parse", 1), {2, 8}), leak(malloc_in("parse", 2), {2, 8})});
  CHECK(finished(two_lines, options).findings.size() == 2);
  saved.write(to_json(finished(two_lines)));
  CHECK(finished(one_leak(4), options).clean());
}

TEST_CASE("a baseline may have been edited") {
  const scratch_file saved("\xef\xbb\xbf{\"findings\": [\r\n{\"size\": {\"count\": 2.0}, \"id\": \"" +
                           finished(one_leak()).findings.at(0).id +
                           "\"},\r\n], \"format_version\": 1, \"format\": \"tenure-report\"}");
  CHECK(finished(one_leak(2), "baseline=" + saved.path()).clean());
}

TEST_CASE("what was only listed in the baseline excuses nothing") {
  report listed = one_leak();
  listed.findings[0].fails = false;
  const scratch_file saved(to_json(finished(listed)));
  CHECK_FALSE(finished(one_leak(), "baseline=" + saved.path()).clean());
}

TEST_CASE("save_baseline gathers every check, and growth is compared by its rate") {
  const auto growing = [](double rate, std::uint64_t cycles) {
    report result = one_leak(cycles);
    result.findings[0].problem = problem::growth;
    result.findings[0].count_per_cycle = rate;
    return result;
  };
  const scratch_file saved("");
  for (const report& each : {one_leak(2), one_leak(1), tree(false), growing(0.1, 5)}) {
    CHECK_FALSE(finished(each, "save_baseline=" + saved.path()).clean());
  }
  const std::string options = "baseline=" + saved.path();
  CHECK(finished(one_leak(2), options).clean());
  CHECK_FALSE(finished(one_leak(3), options).clean());
  CHECK(finished(tree(false), options).clean());
  CHECK(finished(growing(0.11, 500), options).clean());
  CHECK_FALSE(finished(growing(0.2, 5), options).clean());
  CHECK(contains(finished(one_leak(), "save_baseline=/no/such/b").errors.at(0), "cannot write the baseline"));
}

TEST_CASE("a bad baseline fails even a clean report") {
  const std::string start = R"({"format": "tenure-report", "format_version": 1,)";
  const struct {
    std::string text;
    const char* expected;
  } cases[] = {
      {"", ":1: this is not a report"},
      {"leak:parse", ":1: this is not a report"},
      {R"({"findings": []})", ":1: this is not a report"},
      {R"({"format": "tenure-report", "format_version": 2, "findings": []})", "format_version is not 1"},
      {start + "\n\"findings\": [", ":2: the JSON is cut short"},
      {start + "\n\n\"findings\": [] x}", ":3: expected ',' or '}'"},
      {start + R"("findings": [{"id": "12"}]})", "a finding needs an id"},
      {start + "\"x\": " + std::string(100000, '[') + "1", "nested too deeply"},
  };
  for (const auto& each : cases) {
    const scratch_file saved(each.text);
    const report result = finished(report_of("scope", {}), "baseline=" + saved.path());
    REQUIRE(result.errors.size() == 1);
    CHECK_MESSAGE(contains(result.errors[0], each.expected), result.errors[0]);
  }
  CHECK(finished(report_of("scope", {}), "baseline=/no/such").verdict() == verdict::failed);
}
