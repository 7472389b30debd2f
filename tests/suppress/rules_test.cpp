// What each kind of rule covers, and the rules that print_rules=1 offers.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <tenure/detail/check/finish.hpp>

#include "../support/samples.hpp"

using namespace samples;
using namespace tenure;
using detail::contains;
using detail::starts_with;

namespace {

bool hides(const std::string& text, const finding& found) {
  detail::rule_list rules;
  REQUIRE(detail::parse_suppressions(text, "rules", rules).empty());
  return std::any_of(rules.begin(), rules.end(), [&](const auto& rule) { return detail::matches(rule, found); });
}

frame call(const char* function, unsigned line = 1) { return in_source(function, "app.cpp", line); }

frame standard(const char* symbol) {
  frame made = in_source("std::allocate", "", 137, symbol);
  made.file = "/usr/include/c++/12/bits/new_allocator.h";
  return made;
}

frame libc(const char* function) { return in_library(function, "libc.so.6", 1); }
frame loader(const char* function) { return in_library(function, "ld-linux-x86-64.so.2", 1); }

/// An entry with a fun: line for each word of `names`.
std::string entry_of(const std::string& kind, std::string names) {
  detail::replace_all(names, " ", "\nfun:");
  return "{\nname\n" + kind + "\nfun:" + names + "\n}";
}

std::string leak_entry(const std::string& names) { return entry_of("Memcheck:Leak", names); }

/// A leak by malloc under `calls`, innermost first.
finding under(call_stack calls) {
  calls.insert(calls.begin(), intercepted("malloc"));
  calls.push_back(in_library("__libc_start_main", "libc.so.6", 0x27305));
  return leak(std::move(calls), {1, 8});
}

finding as(problem kind, finding found) {
  found.problem = kind;
  return found;
}

std::vector<finding> with_ready_rules(std::vector<finding> findings) {
  report result = report_of("exit", std::move(findings));
  detail::settings options;
  options.print_rules = true;
  detail::finish(result, options);
  return result.findings;
}

std::string first_line(const finding& found) { return found.rule.substr(0, found.rule.find('\n')); }
std::string entry(const finding& found) { return found.rule.substr(found.rule.find('\n')); }

/// Checks that each rule offered hides its finding and no other, and returns the LeakSanitizer lines.
std::string offered(const std::vector<finding>& findings) {
  const std::vector<finding> all = with_ready_rules(findings);
  REQUIRE(all.size() == findings.size());
  std::string lines;
  for (const finding& found : all) {
    CAPTURE(found.rule);
    const bool has_lsan_rule = !starts_with(found.rule, "# ");
    if (has_lsan_rule) lines += first_line(found) + " ";
    CHECK(hides(first_line(found), found) == has_lsan_rule);
    CHECK(hides(entry(found), found));
    for (const finding& other : all) {
      if (&other == &found) continue;
      CHECK_FALSE(hides(found.rule, other));
      for (const finding& each : other.held) CHECK_FALSE(hides(found.rule, each));
    }
  }
  return lines;
}

}  // namespace

TEST_CASE("rules for leaks hide no misuse and no crash, and rules for misuse nothing else") {
  for (const problem kind : {problem::leak, problem::misuse, problem::growth, problem::budget, problem::crash}) {
    for (const resource_class resource : {resource_class::heap, resource_class::descriptor}) {
      finding found = as(kind, under({call("parse")}));
      found.resource = resource;
      const bool is_misuse = kind == problem::misuse, is_kept = !is_misuse && kind != problem::crash;
      const bool is_descriptor = resource == resource_class::descriptor;
      const auto by = [&](const std::string& tool) { return hides("{\nn\n" + tool + "\n...\nfun:parse\n}", found); };
      CHECK(hides("leak:parse", found) == is_kept);
      CHECK(by("Memcheck:Leak") == is_kept);
      CHECK(by("CoreError:FdNotClosed") == (is_kept && is_descriptor));
      CHECK(by("Memcheck:Free") == is_misuse);
      CHECK(by("CoreError:FdBadClose") == (is_misuse && is_descriptor));
    }
  }
}

TEST_CASE("an entry matches whichever build of glibc Valgrind saw") {
  const frame work = call("work"), start = libc("start_thread"), init = loader("_dl_init");
  for (const char* clone : {"clone", "clone3", "__clone3"}) {
    const finding found = leak({intercepted("malloc"), work, start, libc(clone)}, {1, 8});
    CHECK(hides(leak_entry("malloc work start_thread clone"), found));
    CHECK(hides(leak_entry("malloc work start_thread clone3"), found));
    CHECK_FALSE(hides(leak_entry("malloc work other start_thread clone"), found));
    CHECK_FALSE(hides(leak_entry("malloc work __pthread_once_slow"), found));
  }
  CHECK_FALSE(hides(leak_entry("malloc clone3"), under({call("clone")})));

  frame inlined = loader("call_init");
  inlined.inlined = true;
  for (const call_stack& below :
       {call_stack{init}, {inlined, init}, {loader("call_init.part.0"), inlined, init}, {loader(""), loader("")}}) {
    finding found = leak({intercepted("malloc"), work}, {1, 8});
    found.stack.insert(found.stack.end(), below.begin(), below.end());
    for (const std::string lines :
         {"call_init", "call_init call_init", "call_init.part.0", "UnknownInlinedFun call_init"}) {
      CAPTURE(lines);
      CHECK(hides(leak_entry("malloc work " + lines + " _dl_init"), found));
      CHECK_FALSE(hides(leak_entry("malloc other " + lines + " _dl_init"), found));
    }
  }
  CHECK_FALSE(hides(leak_entry("malloc main call_init"), under({call("main")})));
}

TEST_CASE("a frame of the C library with no name does not stand for one of the program's") {
  const finding found = under({libc(""), call("format"), call("main")});
  CHECK(hides(leak_entry("malloc __vasprintf_internal format"), found));
  for (const char* names :
       {"malloc format", "malloc xmalloc format", "malloc __alloc_dir", "malloc UnknownInlinedFun"}) {
    CHECK_FALSE(hides(leak_entry(names), found));
  }
}

TEST_CASE("an entry may begin inside the call that made a descriptor or a thread") {
  const auto from = [](const char* maker, resource_class resource) {
    finding found = leak({intercepted(maker), call("serve"), call("main")}, {1, 0});
    found.resource = resource;
    return found;
  };
  const auto open_file = [](const std::string& names) { return entry_of("CoreError:FdNotClosed", names); };
  const finding accepted = from("accept", resource_class::descriptor);
  for (const std::string inside : {"__syscall_cancel_arch __internal_syscall_cancel __syscall_cancel",
                                   "__internal_syscall_cancel __syscall_cancel", "__internal_syscall_cancel"}) {
    CHECK(hides(open_file(inside + " accept serve main"), accepted));
    CHECK(hides(open_file(inside + " open serve"), from("open64", resource_class::descriptor)));
    CHECK_FALSE(hides(open_file(inside + " open serve main"), accepted));
    CHECK_FALSE(hides(open_file(inside + " accept main"), accepted));
  }
  CHECK_FALSE(hides(open_file("socket accept serve"), accepted));
  CHECK(hides(open_file("open serve"), from("__open64_2", resource_class::descriptor)));
  CHECK(hides(open_file("open openpty@@GLIBC_2.34 serve"), from("openpty", resource_class::descriptor)));

  const finding thread = from("pthread_create", resource_class::thread);
  const std::string inside = "calloc allocate_dtv _dl_allocate_tls allocate_stack pthread_create@@GLIBC_2.34";
  CHECK(hides(leak_entry(inside + " serve"), thread));
  for (const char* caller : {"", " *", " main"}) CHECK_FALSE(hides(leak_entry(inside + caller), thread));
}

TEST_CASE("a ready entry does not pass over the C library's frames") {
  const frame locale = libc("setlocale"), load = call("load"), main = call("main");
  offered({under({libc("strdup"), locale, load, main}), under({locale, load, main})});
}

TEST_CASE("misuse is offered an entry of its own kind, and a crash nothing") {
  const finding lost = under({call("parse"), call("main")});
  const finding again = under({call("parse", 2), call("main")});
  CHECK(offered({lost, as(problem::misuse, lost), as(problem::misuse, again)}) == "leak:^parse$ ");
  CHECK(contains(with_ready_rules({as(problem::misuse, lost)})[0].rule, "Memcheck:Free"));
  CHECK(with_ready_rules({as(problem::crash, lost)})[0].rule.empty());
}

TEST_CASE("no LeakSanitizer rule names what all of a program, a thread, a test or a module goes through") {
  const frame runner = call("doctest::Context::run()"), main = call("main");
  for (const call_stack& stack : {
           call_stack{main},
           {in_library("strdup", "libc.so.6", 1), main},
           {call("xmalloc"), main},
           {call("operator()"), main},
           {call("worker(void*)"), in_library("start_thread", "libc.so.6", 2)},
           {call("DOCTEST_ANON_FUNC_4()"), runner, main},
           {call("(anonymous namespace)::cases_leaks_Test::TestBody()"), call("run_all()"), main},
           {call("void testing::internal::Handle<int>(int)"), main},
           {call("__static_initialization_and_destruction_0(int, int)"), call("_GLOBAL__sub_I_table")},
           {call(""), call("event_loop"), main},
           {in_library("", "libfabric.so.1", 3), in_library("", "libfabric.so.1", 4)},
       }) {
    CHECK(offered({under(stack)}).empty());
  }
}

TEST_CASE("a LeakSanitizer rule names the innermost function that leads to no other finding") {
  const frame main = call("main"), copy = call("copy");
  CHECK(offered({under({copy, call("load"), main})}) == "leak:^copy$ ");
  CHECK(offered({under({call("xmalloc"), call("load"), main})}) == "leak:^load$ ");
  CHECK(offered({under({copy, call("load"), main}), under({copy, call("save"), main})}) == "leak:^load$ leak:^save$ ");
  CHECK(offered({under({call("load"), main}), under({copy, call("load"), main})}) == "leak:^copy$ ");

  finding holder = under({call("load"), main});
  holder.held = {held(under({copy, call("load"), main}).stack, {1, 8})};
  CHECK(offered({holder, under({copy, call("save"), main})}) == "leak:^load$ leak:^save$ ");
}

TEST_CASE("a wildcard in a name reaches no other finding") {
  const auto in = [](const char* function) { return under({call(function), call("main")}); };
  CHECK(offered({in("f(char*)"), in("g(char*)")}) == "leak:^f(char*)$ leak:^g(char*)$ ");
  CHECK(offered({in("f(char*)"), in("f(char, int)")}) == "leak:^f(char, int)$ ");
  CHECK(offered({in("main::$_0::operator()()"), in("main::$_10::operator()()")}).empty());
  CHECK(offered({in("\xe8\xaf\xbb"), in("read")}) == "leak:^\xe8\xaf\xbb$ leak:^read$ ");
}

TEST_CASE("an entry goes as deep as it takes to tell two stacks apart") {
  const auto from = [](const call_stack& outer) {
    call_stack calls(20, call("descend"));
    calls.insert(calls.end(), outer.begin(), outer.end());
    return under(calls);
  };
  const frame main = call("main");
  offered({from({call("load"), main}), from({call("save"), main}), from({call("descend"), main}), from({main})});
}

TEST_CASE("an entry names a line or a state only where functions do not tell") {
  const auto in = [](const char* function, unsigned line, unsigned from) {
    return under({call(function, line), call("main", from)});
  };
  offered({in("a", 5, 10), in("a", 6, 10), in("a", 5, 11), in("b", 5, 12), in("b", 6, 12)});
  finding listed = in("a", 5, 10), resized = in("a", 6, 10);
  listed.state = leak_state::possibly_lost;
  resized.stack[0] = intercepted("realloc");
  offered({in("a", 5, 10), listed, resized});
  for (const finding& found : with_ready_rules({in("a", 5, 10), in("b", 6, 11)})) {
    CHECK_FALSE(contains(found.rule, "src:"));
    CHECK_FALSE(contains(found.rule, "match-leak-kinds:"));
  }
}

TEST_CASE("the standard library's frames are a gap only where that takes in nothing else") {
  const frame vector = standard("_ZNSt6vectorIiE9push_backEOi"), main = call("main");
  CHECK(contains(with_ready_rules({under({vector, call("load"), main})})[0].rule, "...\n"));
  offered({under({vector, call("load"), main}), under({call("copy"), call("load"), main})});
  CHECK_FALSE(hides(with_ready_rules({under({vector, main})})[0].rule, under({call("load"), main})));
}

TEST_CASE("a rule says so when it cannot help hiding another finding") {
  finding first = under({call("", 0), call("main", 0)}), second = first;
  second.stack[1].offset += 5;
  CHECK(contains(first_line(with_ready_rules({first, second})[0]), "no entry can tell this from 1 more"));
}

TEST_CASE("each of 13,000 findings that share their functions gets its own entry") {
  std::vector<finding> findings;
  for (unsigned path = 0; path < 13000; ++path) {
    call_stack calls;
    for (unsigned bit = 0; bit < 14; ++bit) calls.push_back(call("descend", 1 + (path >> bit & 1U)));
    calls.push_back(call("main"));
    findings.push_back(under(calls));
  }
  const std::vector<finding> all = with_ready_rules(findings);
  for (std::size_t at = 0; at < all.size(); at += 1500) {
    detail::rule_list rules;
    REQUIRE(detail::parse_suppressions(all[at].rule, "rules", rules).empty());
    REQUIRE(rules.size() == 1);
    CHECK(detail::matches(rules[0], all[at]));
    CHECK(std::count_if(all.begin(), all.end(), [&](const auto& each) { return detail::matches(rules[0], each); }) ==
          1);
  }
}

TEST_CASE("a rule for definite leaks covers a running thread, and no reachable block") {
  const std::string rule = "{\nname\nMemcheck:Leak\nmatch-leak-kinds: definite\n...\nfun:start\n}";
  finding found = under({call("start")});
  found.state = leak_state::reachable;
  CHECK_FALSE(hides(rule, found));
  found.resource = resource_class::thread;
  CHECK(hides(rule, found));
}
