// Defines what <tenure/fail_each.hpp> declares.
#pragma once

#include <memory>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/fail_each/draft_transfer.hpp>
#include <tenure/detail/fail_each/findings.hpp>
#include <tenure/fail_each.hpp>

TENURE_DETAIL_OPEN(detail)

/// Goes through a body's acquisitions. It calls the body, so it must not run inside as_internal_work.
class failure_sweep {
 public:
  failure_sweep(thread_state& own, any_body body, const fail_each_options& options, run_notes& notes,
                std::uintptr_t resume_pc) noexcept
      : state_(*own.home), options_(options), notes_(notes), run_(own, body, notes, resume_pc), found_(state_, notes) {}

  void sweep() {
    if (!attempt(0) || !reference_is_usable()) return;
    const std::uint64_t acquisitions = notes_.reference_acquisitions;
    const std::uint64_t last = options_.replay != 0 ? options_.replay : std::min(acquisitions, options_.max_runs);
    for (std::uint64_t number = std::max(options_.replay, std::uint64_t{1}); number <= last && can_go_on_; ++number) {
      attempt(number);
      if (notes_.departure == 0 || !is_repeatable_) continue;
      // An earlier failure may have dropped a cache, which a run with no failure fills again.
      if (!options_.isolate) {
        run_.run(0, false, false);
        attempt(number);
      }
      if (notes_.departure != 0) say_not_repeatable();
    }
    if (options_.replay != 0 || last == acquisitions) return;
    internally([&] {
      found_.add_gap(join({"only the first ", decimal(last), " of ", decimal(acquisitions),
                           " acquisitions were failed: raise max_runs"}));
    });
  }

  void conclude(report& result) {
    found_.move_to(result);
    if (!has_memory_) say_out_of_memory(result);
    result.cycles = runs_;
  }

 private:
  template <class Work>
  void internally(Work work) {
    if (!as_internal_work(work)) has_memory_ = can_go_on_ = false;
  }

  /// The run that fails `number`, or with 0 the reference, and its check. False if it did not come to its end.
  bool attempt(std::uint64_t number) {
    ++runs_;
    report draft;
    if (!(options_.isolate ? attempt_in_child(number, draft) : attempt_here(number, draft))) return false;
    internally([&] { found_.add(draft, notes_.injected ? number : 0); });
    return true;
  }

  bool attempt_here(std::uint64_t number, report& draft) {
    if (number == 0) {
      run_.find_reference(options_.warm_up);
    } else {
      run_.run(number, options_.keep_failing, false);
    }
    const bool repeats = options_.warm_up && notes_.departure == 0;
    if (!run_.check(draft) || (repeats && !run_.check_again(number, options_.keep_failing, draft)))
      has_memory_ = can_go_on_ = false;
    return has_memory_;
  }

  /// Each child warms up by itself: this process never runs the body, yet the numbers are those of runs made in it.
  bool attempt_in_child(std::uint64_t number, report& draft) {
    constexpr unsigned most_hangs = 3;
    notes_.has_draft = notes_.injected = false;
    notes_.departure = 0;
    const child_end end = run_in_child(notes_.died_at, in_milliseconds(options_.hang_seconds), [&] {
      state_.options.check_at_exit = false;
      for (std::uint64_t left = number != 0 ? notes_.warm_up_runs : 0; left != 0; --left) run_.run(0, false, false);
      if (!attempt_here(number, draft) || !transfer(draft, draft_transfer::direction::write)) {
        draft = {};
        internally([&] { add_once(draft.gaps, "an isolated run had no room for its findings"); });
        transfer(draft, draft_transfer::direction::write);
      }
      notes_.has_draft = true;
    });
    internally([&] {
      if (end.how == child_end::way::not_started) {
        found_.add_gap(join({"a run could not be isolated, because fork failed: ", std::strerror(end.number)}));
        can_go_on_ = false;
      } else if (!notes_.has_draft) {
        found_.add_death(end, options_.hang_seconds, notes_.injected ? number : 0);
        if (!notes_.injected) notes_.departure = 0;
        if (end.how != child_end::way::hung || ++hangs_ < most_hangs) return;
        found_.add_gap(
            join({"after ", decimal(most_hangs), " hangs, no acquisition past ", decimal(number), " was failed"}));
        can_go_on_ = false;
      } else if (!transfer(draft, draft_transfer::direction::read)) {
        draft = {};
        found_.add_gap("an isolated run overwrote its own findings");
      }
    });
    return notes_.has_draft && has_memory_;
  }

  bool transfer(report& draft, draft_transfer::direction way) const {
    return draft_transfer(notes_.draft, sizeof notes_.draft, way).carry(draft);
  }

  bool reference_is_usable() {
    const std::uint64_t now = notes_.reference_acquisitions, first = notes_.first_acquisitions;
    const bool usable = !notes_.threw && now != 0 && options_.replay <= now;
    if (!notes_.threw && notes_.departure != 0) say_not_repeatable();
    internally([&] {
      if (notes_.threw) return found_.add_error("the body throws even when no acquisition is failed");
      if (now == 0) {
        const bool sees_all = load_acquire(state_.whole_process) != nullptr;
        found_.add_gap(join({"the body acquires nothing that can be failed on this thread",
                             sees_all ? "" : join({": for malloc and the rest, ", process_advice})}));
      } else if (options_.replay > now) {
        found_.add_error(join({"replay is ", decimal(options_.replay), ", but the body makes only ",
                               phrase::counted(now, "acquisition")}));
      }
      if (first <= now || !is_repeatable_) return;
      found_.add_note(join({"the first run made ", phrase::counted(first, "acquisition"), " and later ones ",
                            decimal(now), ": to fail its set-up too, set isolate and clear warm_up"}));
    });
    return usable && can_go_on_;
  }

  void say_not_repeatable() {
    is_repeatable_ = false;
    internally([&] { found_.add_departure(); });
  }

  registry& state_;
  const fail_each_options options_;
  run_notes& notes_;
  failing_run run_;
  failure_findings found_;
  std::uint64_t runs_ = 0;
  unsigned hangs_ = 0;
  bool has_memory_ = true, can_go_on_ = true, is_repeatable_ = true;
};

/// Null if the options make sense.
inline const char* fault_in(const fail_each_options& options) noexcept {
  if (options.max_runs == 0) return "max_runs must be at least 1";
  return options.hang_seconds > 0 ? nullptr : "hang_seconds must be more than 0";
}

TENURE_DETAIL_ENTRY report run_failures(any_body body, const fail_each_options& options) {
  thread_state* own = this_thread_state();
  if (own != nullptr && !checks_are_on(*own->home)) {
    body.call(body.holder);
    return {};
  }
  if (const char* fault = fault_in(options)) {
    return counted_check(check_kind::fail_each,
                         [&](registry&, report& refused) { refused.errors.emplace_back(fault); });
  }
  const auto unmap = [](run_notes* pages) { unmap_pages(pages, sizeof *pages); };
  const std::unique_ptr<run_notes, decltype(unmap)> notes(
      static_cast<run_notes*>(map_pages(sizeof(run_notes), options.isolate ? shared_with_children : no_file)), unmap);
  if (own == nullptr || notes == nullptr) {
    return make_check(check_kind::fail_each, [](thread_state&, report& result) { say_out_of_memory(result); });
  }
  failure_sweep sweep(*own, body, options, *notes, TENURE_DETAIL_RETURN_ADDRESS());
  sweep.sweep();
  return make_check(check_kind::fail_each, [&](thread_state&, report& result) {
    sweep.conclude(result);
    finish_check(*own->home, result);
  });
}

TENURE_DETAIL_CLOSE
