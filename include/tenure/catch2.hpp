// Makes each Catch2 test case and section fail on its own leaks. Include it in one source file or in many.
// It is C++11, for the link-only target.
#pragma once

#ifdef CATCH_AMALGAMATED_HPP_INCLUDED
#define TENURE_DETAIL_CATCH 3
#elif !defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED) && __has_include(<catch2/catch_test_macros.hpp>)
#define TENURE_DETAIL_CATCH 3
#include <catch2/catch_test_macros.hpp>
#include <catch2/catch_version_macros.hpp>
#include <catch2/internal/catch_test_failure_exception.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#else
#define TENURE_DETAIL_CATCH 2
#ifndef TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED
#ifndef CATCH_CONFIG_EXTERNAL_INTERFACES
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#endif
#if __has_include(<catch2/catch.hpp>)
#include <catch2/catch.hpp>
#else
#include <catch.hpp>
#endif
#elif !defined(CATCH_CONFIG_EXTERNAL_INTERFACES)
#error "catch.hpp came without its listeners: include <tenure/catch2.hpp> in its place, or before it"
#endif
#endif

#include <cctype>
#include <memory>
#include <string>
#include <tenure/detail/frameworks/test_run.hpp>

/// Fails the test, without ending it, if a leak_check or a report fails.
#define TENURE_CHECK_CLEAN(...) ::tenure::detail::tell_catch(TENURE_DETAIL_ASSESS(__VA_ARGS__), CATCH_INTERNAL_LINEINFO)

TENURE_DETAIL_OPEN(detail)

#ifdef CATCH_CONFIG_CONSOLE_WIDTH
constexpr std::size_t catch_message_width = CATCH_CONFIG_CONSOLE_WIDTH - 4;
#else
constexpr std::size_t catch_message_width = 80 - 4;
#endif

inline bool names_a_file(const std::string& word) {
  const std::size_t mark = word.find_last_of("./");
  return mark != std::string::npos && std::isalnum(static_cast<unsigned char>(word[mark + 1])) != 0;
}

// The console wraps at any punctuation, so a file's name that would reach the margin starts a line of its own.
inline std::string with_whole_file_names(const std::string& text) {
  std::string out;
  std::size_t line_start = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t blank = text.find_first_of(" \n", at);
    std::string word = text.substr(at, blank == at ? 1 : blank - at);
    at += word.size();
    if (out.size() - line_start + word.size() > catch_message_width && names_a_file(word)) {
      // A path that no line can hold is divided before its last part.
      const std::size_t folder = word.size() > catch_message_width ? word.rfind('/') + 1 : 0;
      out.append(word, 0, folder);
      word.erase(0, folder);
      if (out.find_first_not_of(' ', line_start) != std::string::npos) {
        out.erase(out.find_last_not_of(' ') + 1);
        line_start = (out += '\n').size();
        if (word.size() + 8 <= catch_message_width) out.append(8, ' ');
      }
    }
    out += word;
    if (word == "\n") line_start = out.size();
  }
  return out;
}

// Passes if `failure` is empty. Under --abort it throws, as CHECK does.
inline void tell_catch(const std::string& failure, const Catch::SourceLineInfo& place) {
  Catch::AssertionHandler handler("TENURE_CHECK_CLEAN", place, {}, Catch::ResultDisposition::ContinueOnFailure);
  const auto result = failure.empty() ? Catch::ResultWas::Ok : Catch::ResultWas::ExplicitFailure;
  // The console would wrap a command, which could then not be pasted.
  const std::size_t advice = failure.rfind(std::string("\n") + advice_opening());
  handler.handleMessage(result, with_whole_file_names(failure.substr(0, advice)));
  if (advice != std::string::npos) std::fputs(failure.c_str() + advice + 1, stderr);
  handler.complete();
}

#if TENURE_DETAIL_CATCH == 3
using catch_listener_base = Catch::EventListenerBase;
#else
using catch_listener_base = Catch::TestEventListenerBase;
#endif

// The outermost section is one run of the body, fixture included. Its end is the last event that can fail the test.
class catch_listener final : public catch_listener_base {
 public:
  using catch_listener_base::catch_listener_base;

  static std::string getDescription() { return "Fails a test that leaks"; }

  void testCaseStarting(const Catch::TestCaseInfo& /*test*/) override { has_failed_ = false; }

  void sectionStarting(const Catch::SectionInfo& section) override {
    if (depth_++ > 0) {
      sections_ += (sections_.empty() ? "" : " / ") + section.name;
      return;
    }
    sections_.clear();
    cut_short_ = false;
    // NOLINTNEXTLINE(modernize-make-unique): that is C++14.
    run_.reset(new test_run(section.name, as_filter(section.name, "\\,[]*~\"-", "")));
  }

  void sectionEnded(const Catch::SectionStats& stats) override {
    if (--depth_ > 0 || !run_) return;
    on_clean_stack([&] {
      if (cut_short_) return run_->abandon();
      const std::string failure = run_->finish();
      if (!failure.empty()) fail(failure, stats);
    });
    run_.reset();
    // The reporters get these figures next. Version 3's JUnit leaves out a case whose last run has no assertion.
    if (has_failed_ && stats.assertions.total() == 0) const_cast<Catch::SectionStats&>(stats).assertions.failed = 1;
  }

#if TENURE_DETAIL_CATCH == 3
  void assertionEnded(const Catch::AssertionStats& stats) override {
#if CATCH_VERSION_MAJOR > 3 || CATCH_VERSION_MINOR >= 3
    if (stats.assertionResult.getResultType() == Catch::ResultWas::ExplicitSkip) cut_short_ = true;
#endif
    note(stats.assertionResult);
  }
#else
  bool assertionEnded(const Catch::AssertionStats& stats) override {
    note(stats.assertionResult);
    return true;
  }
#endif

 private:
  void note(const Catch::AssertionResult& result) {
    if (result.isOk()) return;
    // The events that follow a crash come from a signal handler, where no check can be made.
    if (result.getResultType() == Catch::ResultWas::FatalErrorCondition) run_.reset();
    const bool required = (result.m_info.resultDisposition & Catch::ResultDisposition::Normal) != 0;
    if (required || result.getResultType() == Catch::ResultWas::ThrewException) cut_short_ = true;
  }

  void fail(const std::string& failure, const Catch::SectionStats& stats) {
    has_failed_ = true;
    const std::string text = (sections_.empty() ? "" : "in section " + sections_ + "\n") + failure;
#if TENURE_DETAIL_EXCEPTIONS
    try {
      tell_catch(text, stats.sectionInfo.lineInfo);
    } catch (const Catch::TestFailureException&) {
      // Under --abort. The body has ended already.
    }
#else
    tell_catch(text, stats.sectionInfo.lineInfo);
#endif
  }

  std::unique_ptr<test_run> run_;
  std::string sections_;
  int depth_ = 0;
  bool cut_short_ = false;
  bool has_failed_ = false;  // In any run of this test case.
};

inline bool register_with_catch() {
#if TENURE_DETAIL_CATCH == 3
  static const Catch::ListenerRegistrar<catch_listener> once{"tenure"};
#else
  static const Catch::ListenerRegistrar<catch_listener> once;
#endif
  return true;
}
static const bool catch_registration = register_with_catch();

TENURE_DETAIL_CLOSE
