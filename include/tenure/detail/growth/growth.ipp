// Defines what <tenure/growth.hpp> declares.
#pragma once

#include <optional>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/growth/run.hpp>
#include <tenure/growth.hpp>

TENURE_DETAIL_OPEN(detail)

/// Null if the options make sense.
inline const char* fault_in(const growth_options& options) noexcept {
  if (options.max_cycles <= options.warm_up) return "max_cycles must be more than warm_up, which it includes";
  if (options.min_cycles == 0) return "min_cycles must be at least 1";
  return options.max_seconds > 0 ? nullptr : "max_seconds must be more than 0";
}

TENURE_DETAIL_ENTRY report run_cycles(any_body body, const growth_options& options) {
  const std::uintptr_t resume_pc = TENURE_DETAIL_RETURN_ADDRESS();
  thread_state* own = this_thread_state();
  if (own != nullptr && !checks_are_on(*own->home)) {
    body.call(body.holder);
    return {};
  }
  if (const char* fault = fault_in(options)) {
    return counted_check(check_kind::growth, [&](registry&, report& result) { result.errors.emplace_back(fault); });
  }
  std::optional<growth_run> run;
  bool has_memory = own != nullptr && as_internal_work([&] { run.emplace(*own, options, resume_pc); });
  // The only call of the body, since each line that called it would give its sites other stacks.
  for (bool goes_on = true; has_memory && goes_on;) {
    body.call(body.holder);
    if (run->end_cycle()) has_memory = as_internal_work([&] { goes_on = run->goes_on(); });
  }
  return counted_check(check_kind::growth, [&](registry&, report& result) {
    if (has_memory) return run->conclude(result);
    say_out_of_memory(result);
  });
}

struct marked_cycles {
  growth_log log;
  bool has_memory;
};

TENURE_DETAIL_API marked_cycles* begin_cycles(std::uint64_t warm_up) noexcept {
  marked_cycles* cycles = nullptr;
  if (thread_state* own = this_thread_state()) {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): as_internal_work catches it.
    as_internal_work([&] { cycles = new marked_cycles{{*own, warm_up}, true}; });
  }
  return cycles;
}

TENURE_DETAIL_API void discard(marked_cycles* cycles) noexcept { delete cycles; }

TENURE_DETAIL_API void mark_cycle(marked_cycles* cycles) noexcept {
  if (cycles == nullptr || !cycles->has_memory || !cycles->log.end_cycle()) return;
  cycles->has_memory = as_internal_work([&] { cycles->log.count(); });
}

TENURE_DETAIL_ENTRY report judge_cycles(marked_cycles* cycles) {
  const std::uintptr_t resume_pc = TENURE_DETAIL_RETURN_ADDRESS();
  return counted_check(check_kind::growth, [&](registry&, report& result) {
    if (cycles == nullptr || !cycles->has_memory) return say_out_of_memory(result);
    cycles->log.count();
    cycles->log.conclude(result, least_quiet_cycles, false, "mark more cycles", resume_pc);
  });
}

TENURE_DETAIL_CLOSE
