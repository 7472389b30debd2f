// One run of fail_each's body: counts its acquisitions, fails the chosen one, and checks what is left.
#pragma once

#include <exception>
#include <tenure/detail/check/body.hpp>
#include <tenure/detail/check/inventory.hpp>
#include <tenure/detail/check/watching.hpp>
#include <tenure/detail/fail_each/child_run.hpp>

TENURE_DETAIL_OPEN(detail)

/// An acquisition's stack as addresses, since a child's stack ids mean nothing to its parent.
struct noted_call {
  std::uint32_t site;
  char symbol[64];  // If it is a raw call.
  last_position from;
};

struct latest_run {
  std::uint64_t acquisitions;
  std::uint64_t departure;                   // The first acquisition that differed from the reference, or 0.
  std::uint32_t expected_site, actual_site;  // At the departure. 0 if that run had ended.
  bool injected, threw;
  noted_call failed_call;
};

/// What runs learn. It is plain data in shared pages, so that it outlasts a child which dies.
struct run_notes : latest_run {
  static constexpr std::size_t most_compared = std::size_t{1} << 20;
  static constexpr std::uint32_t uncompared_site = 1;
  last_position died_at;

  // Of the runs in which nothing fails.
  std::uint64_t first_acquisitions, reference_acquisitions, warm_up_runs;
  std::uintptr_t boundary;  // The return address of the frame that calls the body.
  std::uint32_t reference[most_compared];
  noted_call calls[16384];  // Those of the reference and of each departure, hashed by site.

  /// The entry of `site` or a free one; null if those near its place are all taken.
  noted_call* entry_for(std::uint32_t site) noexcept {
    for (std::size_t probe = 0; probe < 16; ++probe) {
      noted_call& entry = calls[(site + probe) % std::size(calls)];
      if (entry.site == site || entry.site == 0) return &entry;
    }
    return nullptr;
  }

  /// The site of the reference's acquisition at `index`, or 0 if it had ended.
  std::uint32_t reference_site(std::uint64_t index) const noexcept {
    return index >= reference_acquisitions ? 0 : index < most_compared ? reference[index] : uncompared_site;
  }

  /// Notes how the latest run differs from the reference at `index`, unless it has differed before.
  void compare(std::uint64_t index, std::uint32_t site) noexcept {
    if (departure != 0 || site == reference_site(index)) return;
    departure = index + 1;
    expected_site = reference_site(index);
    actual_site = site;
  }

  bool has_draft;
  char draft[std::size_t{32} << 20];
};

class failing_run {
 public:
  failing_run(thread_state& own, any_body body, run_notes& notes, std::uintptr_t resume_pc) noexcept
      : own_(own), body_(body), notes_(notes), resume_pc_(resume_pc) {}

  /// Fails acquisition `number`, and with `and_later` all after it. With 0 it fails none, and the run becomes the
  /// reference if it `records`. Never call it inside as_internal_work.
  __attribute__((noinline)) void run(std::uint64_t number, bool and_later, bool records) {
    notes_.acquisitions = notes_.departure = 0;
    notes_.injected = notes_.threw = false;
    first_epoch_ = begin_checked_epoch();
    {
      const injector watcher(*this, number, and_later, records);
#if TENURE_DETAIL_EXCEPTIONS
      try {
        enter_body();
      } catch (...) {
        if (!std::current_exception()) throw;  // The thread is being cancelled.
        notes_.threw = true;
      }
#else
      enter_body();
#endif
    }
    if (!notes_.injected) notes_.compare(notes_.acquisitions, 0);
    if (records) notes_.reference_acquisitions = notes_.acquisitions;
  }

  /// Runs with no failure until two runs in a row acquire the same, since lazy set-up makes the first ones differ.
  void find_reference(bool warms_up) {
    constexpr std::uint64_t most_warm_up_runs = 8;
    run(0, false, true);
    notes_.first_acquisitions = notes_.acquisitions;
    for (bool differs = warms_up; differs && !notes_.threw && notes_.warm_up_runs < most_warm_up_runs;) {
      ++notes_.warm_up_runs;
      run(0, false, true);
      differs = notes_.departure != 0;
    }
    if (!warms_up) notes_.departure = 0;
  }

  /// Checks the latest run. False if memory ran out.
  bool check(report& draft) const { return check_since(first_epoch_, draft); }

  /// Every run is handed the same few addresses, so one stale pointer would hide the leaks of all. If the latest run
  /// left reachable blocks, it is repeated: those addresses are taken now, and a leak lands at another.
  bool check_again(std::uint64_t number, bool and_later, report& draft) {
    constexpr unsigned most_repeats = 3;
    const std::uint64_t since = first_epoch_;
    const latest_run first = notes_;
    std::size_t known = draft.findings.size();
    bool has_memory = true;
    for (std::uint64_t repeats = 0, before = 0; repeats < most_repeats && draft.reachable.count > before; ++repeats) {
      before = draft.reachable.count;
      run(number, and_later, false);
      if (notes_.departure != 0 || !(has_memory = check_since(since, draft))) break;
    }
    static_cast<latest_run&>(notes_) = first;
    while (known < draft.findings.size() && !draft.findings[known].fails) ++known;
    if (known < draft.findings.size()) settle_blocks_since(since);
    return has_memory;
  }

 private:
  bool check_since(std::uint64_t epoch, report& draft) const {
    const auto work = [&] {
      draft_check(own_, {check_kind::fail_each, {epoch, 0}, resume_pc_, true}, draft);
      add_coverage_gaps(*own_.home, check_kind::fail_each, draft);  // An isolated run has a registry of its own.
    };
    return epoch != 0 && as_internal_work(work);
  }

  /// The hidden twins of what has been reported, which a later check would find once the stale pointer has gone.
  void settle_blocks_since(std::uint64_t epoch) const noexcept {
    const section inside(own_);
    registry& state = inside.state();
    state.heap.for_each([&](const heap_block& block, std::uint8_t) {
      if (state.cohorts[block.cohort()].epoch >= epoch) block.change(block_bits::reported, block_bits::reported);
    });
  }

  class injector : watching {
   public:
    injector(const failing_run& run, std::uint64_t number, bool and_later, bool records) noexcept
        : watching(run.own_, {on_attempt, nullptr, nullptr, nullptr}),
          state_(*run.own_.home),
          notes_(run.notes_),
          number_(number),
          and_later_(and_later),
          records_(records) {
      add_atomically(state_.open_checks, 1);  // Misuse waits for the check.
    }
    injector(const injector&) = delete;
    injector& operator=(const injector&) = delete;
    ~injector() { add_atomically(state_.open_checks, -1); }

   private:
    static bool on_attempt(observer& watcher, const acquisition& attempt) noexcept {
      return static_cast<injector&>(watcher).fails(attempt);
    }

    bool fails(const acquisition& attempt) noexcept {
      // The notes are shared with a child that the body forks, which is not what is being counted.
      if (state_.process != process_) return false;
      if (notes_.injected) return and_later_;
      const std::uint64_t index = notes_.acquisitions++;
      if (index < run_notes::most_compared) {
        compare_with_reference(index, attempt);
      } else {
        notes_.compare(index, run_notes::uncompared_site);
      }
      if (index + 1 != number_) return false;
      note(attempt.stack, notes_.failed_call);
      return notes_.injected = true;
    }

    void compare_with_reference(std::uint64_t index, const acquisition& attempt) const noexcept {
      // A type's id depends on which process met it first.
      const type_id type = attempt.type <= key_type ? attempt.type : type_id{0};
      const std::uint64_t fingerprint = site_fingerprint(state_, type, attempt.stack, notes_.boundary);
      const auto site = std::max(static_cast<std::uint32_t>(fingerprint >> 32U), run_notes::uncompared_site + 1);
      notes_.compare(index, site);
      if (records_) notes_.reference[index] = site;
      noted_call* const entry = records_ || notes_.departure == index + 1 ? notes_.entry_for(site) : nullptr;
      if (entry == nullptr || entry->site == site) return;
      entry->site = site;
      note(attempt.stack, *entry);
    }

    void note(stack_id id, noted_call& call) const noexcept {
      const stack_view calls = state_.stacks[id];
      call.from.size = std::min(calls.size(), std::size(call.from.calls));
      for (std::size_t i = 0; i < call.from.size; ++i) call.from.calls[i] = calls[i].pc;
      std::snprintf(call.symbol, sizeof call.symbol, "%s", calls.label());
    }

    registry& state_;
    run_notes& notes_;
    const std::uint64_t number_;
    const bool and_later_, records_;
    const int process_ = process_id();
  };

  __attribute__((noinline)) void enter_body() const {
    notes_.boundary = TENURE_DETAIL_RETURN_ADDRESS();
    body_.call(body_.holder);
    TENURE_DETAIL_KEEP_FRAME();
  }

  thread_state& own_;
  const any_body body_;
  run_notes& notes_;
  const std::uintptr_t resume_pc_;
  std::uint64_t first_epoch_ = 0;
};

TENURE_DETAIL_CLOSE
