// Compares what a check was asked to cover with what this process lets it see. Each difference is a gap, and a report
// with a gap is never clean.
#pragma once

#include <tenure/detail/check/check_context.hpp>
#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/report/words.hpp>

TENURE_DETAIL_OPEN(detail)

constexpr std::string_view process_advice = "link tenure::process or include <tenure/process.hpp>";

inline bool has_mixed_modes() noexcept {
  return has_note([](unsigned type) { return type == untracked_file; }) &&
         has_note([](unsigned type) { return type == tracked_file; });
}

/// False if the settings or __lsan_is_turned_off say so.
inline bool checks_are_on(const registry& state) {
  return state.options.detect_leaks && (state.turned_off == nullptr || state.turned_off() == 0);
}

/// Without whole-process tracking, a check that counts sees only what wrappers and tracked allocators tell it.
inline void add_counting_gaps(const registry& state, check_kind kind, report& result) {
  const bool is_budget = kind == check_kind::budget;
  const bool has_used_any = is_budget ? state.types.has_memory() : state.types.has_wrapped();
  if (has_used_any || has_note([](unsigned type) { return type == tracked_memory; })) {
    add_once(result.notes, join({"only wrapped resources were counted: for malloc and the rest, ", process_advice}));
  } else {
    add_once(result.gaps, join({"there was nothing to count, since the program has no ",
                                is_budget ? "tracked allocator: " : "wrapper: ", process_advice}));
  }
}

inline void add_coverage_gaps(const registry& state, check_kind kind, report& result) {
  if (kind == check_kind::misuse) return;
  const process_checks* const process = load_acquire(state.whole_process);
  const bool whole_process = process != nullptr;
  if (whole_process) {
    for (const char* const* each = process->pools(state); *each != nullptr; ++each) add_once(result.notes, *each);
  }
  if (!whole_process && state.stood_down != nullptr) {
    add_once(result.gaps, join({"only wrapped resources were checked, because ", state.stood_down}));
  } else if (!whole_process && (kind == check_kind::budget || kind == check_kind::growth)) {
    add_counting_gaps(state, kind, result);
  }
  if (state.unseen_call != nullptr) {
    add_once(result.gaps, join({"calls of ", state.unseen_call,
                                state.has_unseen_blocks
                                    ? " cannot be followed, so no block is called lost: use malloc in this build"
                                    : " were not seen, because the program defines it: build it without that, or use "
                                      "`tenure run` in place of tenure::process"}));
  }
  if (whole_process && kind == check_kind::fail_each && sanitizer::is_present()) {
    add_once(result.gaps, "malloc and new were never failed, because a sanitizer has them: run this without one too");
  }
  if (has_mixed_modes()) {
    add_once(result.gaps,
             "some source files were built with tracking and some without, so wrapped resources are only listed: give "
             "TENURE_TRACK one value everywhere");
  }
  const bool needs_ages = kind == check_kind::scope || kind == check_kind::fail_each;
  if (state.has_gap(lost_records | lost_blocks | lost_release | (needs_ages ? unsigned{lost_ages} : 0))) {
    add_once(result.gaps, "the registry ran out of memory, and some resources went unrecorded");
  }
  if (state.misuses.overflowed()) add_once(result.gaps, "there was more misuse than could be recorded");
  if (has_note([](unsigned type) { return type > tracked_file && type != registry_note; })) {
    add_once(result.notes,
             "a module was built with another version of tenure, which checks and reports its resources apart");
  }
}

TENURE_DETAIL_CLOSE
