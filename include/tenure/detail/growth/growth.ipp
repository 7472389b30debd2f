// Defines what <tenure/growth.hpp> declares.
#pragma once

#include <optional>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/growth/run.hpp>
#include <tenure/growth.hpp>

namespace tenure::detail {

/// Null if the options make sense.
inline const char* fault_in(const growth_options& options) noexcept {
  if (options.max_cycles <= options.warm_up) return "max_cycles must be more than warm_up, which it includes";
  if (options.min_cycles == 0) return "min_cycles must be at least 1";
  return options.max_seconds > 0 ? nullptr : "max_seconds must be more than 0";
}

TENURE_DETAIL_BEGIN_ENTRIES

TENURE_DETAIL_ENTRY report run_cycles(any_body body, const growth_options& options) {
  constexpr double forever = 1e12;
  const std::uintptr_t resume_pc = address_of(__builtin_return_address(0));
  thread_state* own = this_thread_state();
  if (own != nullptr && !checks_are_on(*own->home)) return body.call(body.holder), report{};
  if (const char* fault = fault_in(options)) {
    return counted_check("growth", [&](registry&, report& result) { result.errors.emplace_back(fault); });
  }
  const double seconds = options.max_seconds < forever ? options.max_seconds : forever;
  const growth_limits limits{options.warm_up,    options.min_cycles,
                             options.max_cycles, static_cast<std::uint64_t>(seconds * 1000),
                             options.max_bytes,  options.progress};
  std::optional<growth_run> run;
  bool has_memory = own != nullptr && as_internal_work([&] { run.emplace(*own, limits, resume_pc); });
  // The only call of the body, since each line that called it would give its sites other stacks.
  for (bool goes_on = true; has_memory && goes_on;) {
    body.call(body.holder);
    if (run->end_cycle()) has_memory = as_internal_work([&] { goes_on = run->goes_on(); });
  }
  return counted_check("growth", [&](registry&, report& result) {
    if (has_memory) return run->conclude(result);
    result.gaps.emplace_back("the check ran out of memory");
  });
}

TENURE_DETAIL_END_ENTRIES

}  // namespace tenure::detail
