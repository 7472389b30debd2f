// What the headers for doctest, GoogleTest and Catch2 share: one run of one test.
//
// A link-only target compiles an adapter with the standard of the user's files, so this is C++11 where it can be. The
// state is not TENURE_DETAIL_PER_MODULE, so that tests in shared libraries see the run that main() began.
#pragma once

#include <cstdio>
#include <mutex>
#include <string>
#include <tenure/detail/frameworks/strict_option.hpp>
#include <utility>

#if __cplusplus >= 201703L
#include <tenure/leak_check.hpp>
#elif TENURE_DETAIL_INLINE_RUNTIME
#error \
    "tenure's runtime is not linked, and this file is too old to compile it: use C++17, or turn TENURE_TRACK on for the whole build"
#else
#include <tenure/detail/check/tracking.hpp>
#endif

TENURE_DETAIL_BEGIN_NAMESPACE

struct report;

namespace detail {

enum class leak_policy : unsigned char { forbid, ignore, expect };

class test_check;
test_check* begin_test_check();
std::string finish_test_check(test_check& check, leak_policy policy, const char* test, std::string& selector);
void abandon_test_check(test_check& check);
void end_test_check(test_check* check);
std::string failure_in(const report& result, const char* test);
std::string advice_on(const report& result, std::string& selector);
void wipe_stack_below() noexcept;

constexpr const char* advice_opening() { return "to see where it was lost, run: "; }

/// Makes a test's name match itself in a filter. Each of `escaped` gets a backslash, and each of `blurred` becomes `?`.
inline std::string as_filter(const std::string& name, const std::string& escaped, const std::string& blurred) {
  std::string filter;
  for (const char each : name) {
    if (escaped.find(each) != std::string::npos) filter += '\\';
    filter += blurred.find(each) != std::string::npos ? '?' : each;
  }
  return filter;
}

inline void say_not_checked(const char* cause) {
  static const int once = std::fprintf(stderr, "tenure: leaks were not checked, because %s\n", cause);
  static_cast<void>(once);
}

/// Calls `work` in a frame that holds no pointer left by the test's body, which would hide a leak from the scan.
template <class Work>
TENURE_DETAIL_BY_MODE TENURE_DETAIL_INLINED void on_clean_stack(const Work& work) {
  TENURE_DETAIL_IF_TRACKED(wipe_stack_below());
  void (*volatile const never_inlined)(const Work&) = [](const Work& inner) { inner(); };
  never_inlined(work);
}

class test_run {
 public:
  /// `selector` is the argument that makes the program run only this test.
  test_run(std::string name, std::string selector)
      : name_(std::move(name)), selector_(std::move(selector)), check_(begin_check()) {
    const std::lock_guard<std::mutex> hold(shared().lock);
    outer_ = shared().current;
    shared().current = this;
  }
  test_run(const test_run&) = delete;
  test_run& operator=(const test_run&) = delete;
  ~test_run() {
    end_check();
    const std::lock_guard<std::mutex> hold(shared().lock);
    shared().current = outer_;
  }

  /// Returns why the test fails, or nothing if it passes. No later check repeats what this one found.
  TENURE_DETAIL_BY_MODE std::string finish() {
    if (check_ != nullptr)
      return TENURE_DETAIL_IF_TRACKED(finish_test_check(*check_, policy_, name_.c_str(), selector_));
    if (environment_asks_for_strict()) {
      return "tenure: leaks were not checked, which fails under strict=1: tracking is off; build with TENURE_TRACK=1\n";
    }
    say_tracking_is_off();
    return {};
  }

  /// For a test that was cut short, and so never reached its clean-up: no check reports what it left.
  TENURE_DETAIL_BY_MODE void abandon() {
    if (check_ != nullptr) TENURE_DETAIL_IF_TRACKED(abandon_test_check(*check_));
  }

  /// Returns the name of the running test, or null if there is none. An expected leak stays expected.
  static const char* raise_policy(leak_policy policy) {
    const std::lock_guard<std::mutex> hold(shared().lock);
    test_run* const current = shared().current;
    if (current != nullptr && current->policy_ < policy) current->policy_ = policy;
    return current != nullptr ? current->name_.c_str() : nullptr;
  }

  /// The line that tells how to explain a failure of the running test, or nothing.
  TENURE_DETAIL_BY_MODE static std::string advice(const report& result) {
    const std::lock_guard<std::mutex> hold(shared().lock);
    static_cast<void>(result);
    if (shared().current == nullptr) return {};
    return TENURE_DETAIL_IF_TRACKED(advice_on(result, shared().current->selector_));
  }

  static void say_tracking_is_off() { say_not_checked("tracking is off; build with TENURE_TRACK=1"); }

 private:
  struct shared_state {
    std::mutex lock;
    test_run* current = nullptr;
  };
  static shared_state& shared() {
    static shared_state state;
    return state;
  }

  TENURE_DETAIL_BY_MODE static test_check* begin_check() { return TENURE_DETAIL_IF_TRACKED(begin_test_check()); }
  TENURE_DETAIL_BY_MODE void end_check() { TENURE_DETAIL_IF_TRACKED(end_test_check(check_)); }

  std::string name_, selector_;
  test_check* check_;
  test_run* outer_ = nullptr;
  leak_policy policy_ = leak_policy::forbid;
};

#if __cplusplus >= 201703L
// The stack is wiped first, or the gaps in the frame of `assess` would have the pointers that the test has lost.
#define TENURE_DETAIL_ASSESS(...) \
  (TENURE_DETAIL_IF_TRACKED(::tenure::detail::wipe_stack_below()), ::tenure::detail::assess(__VA_ARGS__))

// What TENURE_CHECK_CLEAN makes of its argument: why it fails, or nothing. A bare report cannot mark its leaks as
// reported, and the end of the test would repeat them.
TENURE_DETAIL_BY_MODE inline std::string assess(const report& result, leak_policy if_failed = leak_policy::ignore) {
  const bool failed = result.verdict() == verdict::failed;
  const char* test = test_run::raise_policy(failed ? if_failed : leak_policy::forbid);
  if constexpr (TENURE_TRACK != 0)
    return failure_in(result, test != nullptr ? test : "no test") + test_run::advice(result);
  if (!failed) test_run::say_tracking_is_off();
  return failed ? to_string(result) : "";
}

TENURE_DETAIL_BY_MODE inline std::string assess(const leak_check& check) {
  return assess(check.settle(), leak_policy::forbid);
}
#endif

inline void require_policy(leak_policy policy, const char* function) {
  if (test_run::raise_policy(policy) != nullptr) return;
  std::fprintf(stderr, "tenure: %s has no effect outside a test; use tenure::keep or a suppression\n", function);
}

}  // namespace detail

/// Lets this run of the current test leak. No later check reports those leaks. Misuse still fails.
inline void ignore_leaks() { detail::require_policy(detail::leak_policy::ignore, "ignore_leaks"); }

/// As ignore_leaks, and this run fails if a complete check finds no leak.
inline void expect_leak() { detail::require_policy(detail::leak_policy::expect, "expect_leak"); }

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME && __cplusplus >= 201703L
#include <tenure/detail/frameworks/test_run.ipp>
#endif
