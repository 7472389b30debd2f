// Makes each GoogleTest test fail on its own leaks. Include it in one source file or in many; any main() will do.
// It is C++11, for the link-only target.
#pragma once

#ifndef GTEST_TEST
#include <gtest/gtest.h>
#endif

#include <memory>
#include <string>
#include <tenure/detail/frameworks/test_run.hpp>
#include <tenure/options.hpp>

/// Fails the test, without ending it, if a leak_check or a report fails.
#define TENURE_CHECK_CLEAN(...) ::tenure::detail::tell_gtest(TENURE_DETAIL_ASSESS(__VA_ARGS__), __FILE__, __LINE__)

TENURE_DETAIL_OPEN(detail)

inline void tell_gtest(const std::string& failure, const char* file, int line) {
  if (!failure.empty()) ADD_FAILURE_AT(file, line) << failure;
}

// The fixture is made after OnTestStart and destroyed before OnTestEnd.
class gtest_listener final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string name = std::string(test.test_suite_name()) + "." + test.name();
    // NOLINTNEXTLINE(modernize-make-unique): that is C++14.
    run_.reset(new test_run(name, "--gtest_filter=" + as_filter(name, "", "*:-")));
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (!run_) return;
    on_clean_stack([&] {
      if (test.result()->HasFatalFailure() || test.result()->Skipped()) return run_->abandon();
      tell_gtest(run_->finish(), test.file(), test.line());
    });
    run_.reset();
  }

  std::unique_ptr<test_run> run_;
};

// Listeners hear of a test's end in reverse order, and all of them must hear of its leak first. So this adds the
// listener last, once main() has added its own.
class gtest_environment final : public testing::Environment {
  void SetUp() override {
    if (listening_) return;
    listening_ = true;
#if GTEST_HAS_DEATH_TEST
    // Such a child runs the test again from the start and exits inside it, with the fixture alive.
    if (testing::internal::InDeathTestChild()) {
      configure("check_at_exit=0");
      return;
    }
#endif
    testing::UnitTest::GetInstance()->listeners().Append(new gtest_listener);
  }

  bool listening_ = false;
};

inline bool register_with_gtest() {
  static const bool once = testing::AddGlobalTestEnvironment(new gtest_environment) != nullptr;
  return once;
}
static const bool gtest_registration = register_with_gtest();

TENURE_DETAIL_CLOSE
