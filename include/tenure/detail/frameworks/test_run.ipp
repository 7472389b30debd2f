// The check of one run of one test.
#pragma once

#include <tenure/detail/check/leak_check.ipp>
#include <tenure/detail/frameworks/test_run.hpp>

TENURE_DETAIL_OPEN(detail)

inline std::string configured_text(const report& result) {
  return to_text(result, text_options_for(current_settings()));
}

class test_check {
 public:
  test_check() {
    scope.dismiss();  // A test that crashes or calls exit is never finished.
    const failure_handler users = set_failure_handler(collect);
    if (users != nullptr) set_failure_handler(users);
    handles_failures_ = users == nullptr;
    const std::lock_guard<std::mutex> hold(lock);
    outer_ = std::exchange(current, this);
  }
  test_check(const test_check&) = delete;
  test_check& operator=(const test_check&) = delete;
  ~test_check() {
    const failure_handler now = handles_failures_ ? set_failure_handler(nullptr) : collect;
    if (now != collect) set_failure_handler(now);
    for (const report& each : take_collected()) std::fputs(configured_text(each).c_str(), stderr);
    const std::lock_guard<std::mutex> hold(lock);
    current = outer_;
  }

  std::vector<report> take_collected() {
    const std::lock_guard<std::mutex> hold(lock);
    return std::exchange(collected_, {});
  }

  /// A test's check only lists a library's descriptors, and would leave them to fail at exit.
  void drop_descriptors() const noexcept {
    registry* const state = the_registry();
    if (state == nullptr) return;
    state->descriptors.for_each([&](int descriptor, raw_entry entry) {
      if (state->cohorts[entry.cohort()].epoch >= first_epoch_)
        state->descriptors.mark(descriptor, entry, raw_entry::reported);
    });
  }

  /// The same for its blocks, which a word left by the exception may keep until the check at exit.
  void drop_blocks() const noexcept {
    registry* const state = the_registry();
    if (state == nullptr) return;
    const sanitizer::looking_away unseen;
    state->heap.for_each([&](const heap_block& block, std::uint8_t) {
      if (state->cohorts[block.cohort()].epoch >= first_epoch_)
        block.change(block_bits::reported, block_bits::reported);
    });
  }

  /// Under `tenure run --explain`, leaks that do not `count` are not explained.
  report settle(bool count) const {
    report last = scope.settle();
    const registry* const state = the_registry();
    if (!count && last.verdict() == verdict::failed && state->explainer != nullptr)
      state->explainer->takes_report("", 0);
    return last;
  }

  leak_check scope;

 private:
  // Receives the failures of checks that the test made and never read.
  static void collect(const report& failure) {
    const std::lock_guard<std::mutex> hold(lock);
    if (current != nullptr) return current->collected_.push_back(failure);
    std::fputs(configured_text(failure).c_str(), stderr);
  }

  TENURE_DETAIL_PER_MODULE static inline std::mutex lock;
  TENURE_DETAIL_PER_MODULE static inline test_check* current = nullptr;

  const std::uint64_t first_epoch_ = the_registry() != nullptr ? load_relaxed(the_registry()->epoch) : 0;
  std::vector<report> collected_;
  test_check* outer_ = nullptr;
  bool handles_failures_ = false;
};

// It is allocated before its scope begins.
TENURE_DETAIL_API test_check* begin_test_check() { return new test_check; }
TENURE_DETAIL_API void end_test_check(test_check* check) { delete check; }
TENURE_DETAIL_API void wipe_stack_below() noexcept { wipe_own_stack(); }

TENURE_DETAIL_PER_MODULE inline bool has_said_it_is_off = false;

/// The text of a failed report. For any other, nothing, with a warning if it is not clean either.
TENURE_DETAIL_API std::string failure_in(const report& result, const char* test) {
  if (result.verdict() == verdict::failed) return configured_text(result);
  // That whole-process tracking is off would be said for every test.
  const registry* state = the_registry();
  const bool is_off = result.gaps.size() == 1 && state != nullptr && state->stood_down != nullptr;
  if (is_off && exchange_atomically(has_said_it_is_off, true)) return {};
  for (const std::string& gap : result.gaps) {
    std::fprintf(stderr, "tenure: warning: a check in \"%s\" is incomplete: %s\n", test, gap.c_str());
  }
  if (result.verdict() == verdict::not_checked) say_not_checked("detect_leaks or __lsan_is_turned_off says so");
  return {};
}

inline std::string shell_word(std::string word) {
  const auto is_plain = [](char c) { return is_word_character(c) || contains("/.=-+", {&c, 1}); };
  if (std::all_of(word.begin(), word.end(), is_plain)) return word;
  replace_all(word, "'", "'\\''");
  return join({"'", word, "'"});
}

/// The command that explains leaked or growing memory, which a wrapper or a stream is in too. It empties `selector`, so
/// that a test says so once.
TENURE_DETAIL_API std::string advice_on([[maybe_unused]] const report& result, [[maybe_unused]] std::string& selector) {
#ifdef __linux__
  if (selector.empty() || kind_of(result) == check_kind::fail_each || host::variable("TENURE_RUN_WITNESS") != nullptr)
    return {};
  for (const finding& each : result.findings) {
    const bool is_live = each.problem == problem::leak || each.problem == problem::growth;
    const bool is_on_heap = each.resource == resource_class::heap || each.resource == resource_class::stream ||
                            each.resource == resource_class::wrapped;
    if (!each.fails || !is_live || !is_on_heap) continue;
    return join({advice_opening(), "tenure run --explain -- ", shell_word(host::program_path()), " ",
                 shell_word(std::exchange(selector, {})), "\n"});
  }
#endif
  return {};
}

TENURE_DETAIL_API std::string finish_test_check(test_check& check, leak_policy policy, const char* test,
                                                std::string& selector) {
  report last = check.settle(policy == leak_policy::forbid);
  if (policy != leak_policy::forbid) check.drop_descriptors();
  const settings& options = current_settings();
  if (last.verdict() == verdict::not_checked && options.strict) {
    return join({"tenure: leaks were not checked, which fails under strict=1: ",
                 options.detect_leaks
                     ? "__lsan_is_turned_off says so\n"
                     : "detect_leaks=0 is set, perhaps in LSAN_OPTIONS; add detect_leaks=1 to TENURE_OPTIONS\n"});
  }
  const bool complete = !last.check.empty() && last.gaps.empty();
  std::vector<report> reports = check.take_collected();
  reports.push_back(std::move(last));

  std::string failure;
  bool leaked = false;
  const auto is_excused = [&](const finding& each) {
    const bool is_spared = options.fail_on == failing_leaks::repeats && each.state == leak_state::lost;
    leaked = leaked || (each.problem == problem::leak && (each.fails || is_spared));
    return each.problem == problem::leak && policy != leak_policy::forbid;
  };
  for (report& each : reports) {
    each.findings.erase(std::remove_if(each.findings.begin(), each.findings.end(), is_excused), each.findings.end());
    failure += failure_in(each, test);
  }
  for (const report& each : reports) failure += advice_on(each, selector);
  if (policy == leak_policy::expect && complete && !leaked) {
    failure += "tenure: the test called expect_leak, and nothing leaked\n";
  }
  return failure;
}

TENURE_DETAIL_API void abandon_test_check(test_check& check) {
  check.settle(false);
  check.drop_descriptors();
  check.drop_blocks();
  check.take_collected();
}

TENURE_DETAIL_CLOSE
