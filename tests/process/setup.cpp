// These tests leak on purpose, and check each leak where it is made.
#include <doctest/doctest.h>

#include <tenure/options.hpp>

#include "leaking.hpp"

namespace {

/// A word that one test left on the stack may be the address of the next one's leak.
struct clean_stack : doctest::IReporter {
  explicit clean_stack(const doctest::ContextOptions&) { tenure::configure("check_at_exit=0"); }
  void test_case_start(const doctest::TestCaseData&) override { wipe_stack(); }
  void test_case_reenter(const doctest::TestCaseData&) override { wipe_stack(); }
  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

}  // namespace

REGISTER_LISTENER("clean_stack", 1, clean_stack);
