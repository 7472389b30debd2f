// What the headers for doctest, GoogleTest and Catch2 share: the check of one run of one test.
//
// The state here is not TENURE_DETAIL_PER_MODULE, so that tests in shared libraries see the run that main() began.
#pragma once

#include <cstdio>
#include <mutex>
#include <string>
#include <tenure/detail/check/configured_text.hpp>
#include <tenure/leak_check.hpp>
#include <utility>
#include <vector>

#if TENURE_TRACK
#include <tenure/detail/os/caller.hpp>
#endif

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

enum class leak_policy : std::uint8_t { forbid, ignore, expect };

/// Calls `work` in a frame that holds no pointer left by the test's body, which would hide a leak from the scan.
template <class Work>
void on_clean_stack(const Work& work) {
#if TENURE_TRACK
  wipe_dead_stack();
#endif
  void (*volatile const never_inlined)(const Work&) = [](const Work& inner) { inner(); };
  never_inlined(work);
}

class test_run {
 public:
  explicit test_run(std::string name) : name_(std::move(name)) {
    check_.dismiss();  // A test that crashes or calls exit is never finished.
    const failure_handler users = set_failure_handler(collect);
    if (users != nullptr) set_failure_handler(users);
    handles_failures_ = users == nullptr;
    const std::lock_guard<std::mutex> hold(lock);
    outer_ = std::exchange(current, this);
  }

  test_run(const test_run&) = delete;
  test_run& operator=(const test_run&) = delete;

  ~test_run() {
    if (handles_failures_) {
      const failure_handler now = set_failure_handler(nullptr);
      if (now != collect) set_failure_handler(now);
    }
    for (const report& each : take_collected()) std::fputs(configured_text(each).c_str(), stderr);
    const std::lock_guard<std::mutex> hold(lock);
    current = outer_;
  }

  /// Returns why the test fails, or nothing if it passes. No later check repeats what this one found.
  [[nodiscard]] std::string finish() {
    report last = check_.settle();
    const bool complete = !last.check.empty() && last.gaps.empty();
    std::vector<report> reports = take_collected();
    reports.push_back(std::move(last));

    std::string failure;
    bool leaked = false;
    for (report& each : reports) {
      if (policy_ != leak_policy::forbid && remove_leaks(each)) leaked = true;
      failure += failure_of(each);
    }
    if (policy_ == leak_policy::expect && complete && !leaked) {
      failure += "tenure: the test called expect_leak, and nothing leaked\n";
    }
    return failure;
  }

  /// For a test that was cut short, and so never reached its clean-up: no check reports what it left.
  void abandon() {
    static_cast<void>(check_.settle());
    take_collected();
  }

  /// Returns false if no test is running. An expected leak stays expected.
  static bool set_policy(leak_policy policy) {
    const std::lock_guard<std::mutex> hold(lock);
    if (current != nullptr && current->policy_ < policy) current->policy_ = policy;
    return current != nullptr;
  }

  /// The text of a failed report. For any other, nothing, with a warning if it is not clean either.
  static std::string failure_of(const report& result) {
    if (result.verdict() == verdict::failed) return configured_text(result);
    const std::lock_guard<std::mutex> hold(lock);
    for (const std::string& gap : result.gaps) {
      std::fprintf(stderr, "tenure: warning: a check in \"%s\" is incomplete: %s\n",
                   current != nullptr ? current->name_.c_str() : "no test", gap.c_str());
    }
    if (result.verdict() == verdict::not_checked && !std::exchange(said_not_checked, true)) {
      std::fprintf(
          stderr, "tenure: leaks were not checked, because %s\n",
          TENURE_TRACK ? "detect_leaks or __lsan_is_turned_off says so" : "tracking is off; build with TENURE_TRACK=1");
    }
    return {};
  }

 private:
  // Receives the failures of checks that the test made and never read.
  static void collect(const report& failure) {
    const std::lock_guard<std::mutex> hold(lock);
    if (current != nullptr) return current->collected_.push_back(failure);
    std::fputs(configured_text(failure).c_str(), stderr);
  }

  std::vector<report> take_collected() {
    const std::lock_guard<std::mutex> hold(lock);
    return std::exchange(collected_, {});
  }

  /// Returns whether one of them failed.
  static bool remove_leaks(report& result) {
    bool leaked = false;
    for (finding& each : std::exchange(result.findings, {})) {
      if (each.problem != problem::leak) {
        result.findings.push_back(std::move(each));
      } else if (each.fails) {
        leaked = true;
      }
    }
    return leaked;
  }

  static inline std::mutex lock;
  static inline test_run* current = nullptr;
  static inline bool said_not_checked = false;

  std::string name_;
  std::vector<report> collected_;
  test_run* outer_ = nullptr;
  leak_policy policy_ = leak_policy::forbid;
  bool handles_failures_ = false;
  leak_check check_;
};

// What TENURE_CHECK_CLEAN makes of its argument: why it fails, or nothing.

inline std::string assess(const leak_check& check) {
  std::string failure;
  on_clean_stack([&] { failure = test_run::failure_of(check.settle()); });
  return failure;
}

inline std::string assess(const report& result) {
  // A bare report cannot mark its leaks as reported, and the end of the test would repeat them.
  if (result.verdict() == verdict::failed) test_run::set_policy(leak_policy::ignore);
  return test_run::failure_of(result);
}

inline void require_policy(leak_policy policy, const char* function) {
  if (test_run::set_policy(policy)) return;
  std::fprintf(stderr, "tenure: %s has no effect outside a test; use tenure::keep or a suppression\n", function);
}

}  // namespace detail

/// Lets this run of the current test leak. No later check reports those leaks. Misuse still fails.
inline void ignore_leaks() { detail::require_policy(detail::leak_policy::ignore, "ignore_leaks"); }

/// As ignore_leaks, and this run fails if a complete check finds no leak.
inline void expect_leak() { detail::require_policy(detail::leak_policy::expect, "expect_leak"); }

TENURE_DETAIL_END_NAMESPACE
