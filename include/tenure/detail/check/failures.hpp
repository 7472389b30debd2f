// Where a failure goes that nobody asked for: misuse outside any check, and a leak_check that was never read.
#pragma once

#include <tenure/detail/check/run_check.hpp>

TENURE_DETAIL_OPEN(detail)

/// What this module has printed already, for the JSON report at exit. Never destroyed.
struct printed_findings {
  spin_lock lock;
  int process;
  std::vector<finding>* findings;
};
TENURE_DETAIL_PER_MODULE inline printed_findings printed_earlier{};

inline void remember_printed(const report& failure) {
  constexpr std::size_t most = 1000;
  if (!printed_earlier.lock.try_lock()) return;  // A fork may have left it locked.
  as_internal_work([&] {
    if (printed_earlier.process != process_id()) printed_earlier.findings = new std::vector<finding>;
    printed_earlier.process = process_id();
    for (const finding& each : failure.findings) {
      if (each.fails && printed_earlier.findings->size() < most) printed_earlier.findings->push_back(each);
    }
  });
  printed_earlier.lock.unlock();
}

/// Calls the user's handler, or else prints the report and lets a failure change the exit status. A clean report, or
/// none, goes nowhere.
inline void handle_failure(registry& state, const report& failure) {
  if (failure.clean()) return;
  if (failure.verdict() == verdict::failed) {
    if (const std::uintptr_t handler = load_acquire(state.failure_handler)) {
      return reinterpret_cast<void (*)(const report&)>(handler)(failure);
    }
    add_atomically(state.failures_delivered, 1);
    if (state.tell_run_of_failure != nullptr) state.tell_run_of_failure();
    remember_printed(failure);
  }
  as_internal_work([&] { deliver_text(failure, state.options); });
}

/// Reports misuse now, since it often ends in a crash, unless a check is open to report it.
__attribute__((noinline)) inline void handle_misuse(registry& state, misuse_log::entry& entry) {
  if (!entry.is_open() || entry.event.is_excused || load_relaxed(state.open_checks) != 0 || !checks_are_on(state))
    return;
  if (is_wrapped(entry.event.type) ? has_mixed_modes() : state.leaves_out_this_process()) return;
  // Each thread and each epoch has an entry of its own, and a server would print one mistake without end.
  const bool prints = load_acquire(state.failure_handler) == 0;
  state.misuses.for_each([&](const misuse_log::entry& each) {
    if (prints && load_relaxed(each.printed) && each.is_like(entry.event) && each.event.epoch >= state.first_epoch)
      store_relaxed(entry.reported, true);
  });
  if (exchange_atomically(entry.reported, true)) return;
  store_relaxed(entry.printed, prints);
  const errno_keeper keep_errno;
  report failure;
  const auto work = [&] {
    failure.check = word_for(check_kind::misuse);
    add_misuse(state, entry, false, failure);
    finish_check(state, failure);
  };
  if (!as_internal_work(work)) return store_relaxed(entry.reported, false);
  handle_failure(state, failure);
}

TENURE_DETAIL_CLOSE
