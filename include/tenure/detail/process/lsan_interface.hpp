// LeakSanitizer's annotations, so that a program keeps the ones it has. A real sanitizer gets them too.
#pragma once

#include <tenure/detail/check/exit_check.hpp>
#include <tenure/detail/process/activation.hpp>
#include <tenure/detail/registry/kept.hpp>

TENURE_DETAIL_OPEN(detail)

/// Runs `work(thread)`, whichever module does the intercepting.
template <class Work>
TENURE_DETAIL_INLINED long annotate(Work work) {
  thread_state* own = this_thread_state();
  return own != nullptr ? work(*own) : 0;
}

inline long tell_sanitizer(hooked_call& call, const any_arguments& with) {
  return sanitizer::is_present() && call.find() != nullptr ? forward(call, with) : 0;
}

/// Tells a sanitizer too.
template <class Work>
TENURE_DETAIL_INLINED long annotate(hooked_call& call, const any_arguments& with, Work work) {
  tell_sanitizer(call, with);
  return annotate(work);
}

inline void complain_of_annotation(thread_state& own, hooked_call& call, const origin& from,
                                   const char* what) noexcept {
  const section inside(own);
  inside.log_misuse(what, block_type, 0, capture_call(inside, call, from));
}

inline long on_ignore_object(hooked_call& call, const origin&, const any_arguments& with) {
  return annotate(call, with, [&](thread_state& own) {
    keep_raw_memory(section(own), with.number(0));
    return 0;
  });
}

template <int Step>
long on_disable(hooked_call& call, const origin& from, const any_arguments& with) {
  return annotate(call, with, [&](thread_state& own) {
    if (own.keep_depth + Step < 0) {
      complain_of_annotation(own, call, from, "__lsan_enable without __lsan_disable");
      return 0;
    }
    return own.keep_depth += Step;
  });
}

template <bool Present>
long on_root_region(hooked_call& call, const origin& from, const any_arguments& with) {
  return annotate(call, with, [&](thread_state& own) {
    const section inside(own);
    record_access access(inside);
    if (!set_range(access, *own.home, {with.number(0), with.number(0) + with.number(1)}, 0, Present)) {
      complain_of_annotation(own, call, from, "a root region was unregistered that is not registered");
    }
    return 0;
  });
}

/// Runs once, in place of the check at exit, and a failure ends the program.
inline long on_leak_check(hooked_call& call, const origin& from, const any_arguments& with) {
  if (sanitizer::checks_leaks()) return tell_sanitizer(call, with);
  return annotate([&](thread_state& own) {
    registry& state = *own.home;
    if (exchange_atomically(state.exit_check_done, true) || !make_final_check(state, from.pc, check_rules::running))
      return 0;
    std::fflush(stdout);
    std::_Exit(static_cast<int>(state.options.exitcode));
  });
}

inline long on_recoverable_leak_check(hooked_call& call, const origin& from, const any_arguments& with) {
  if (sanitizer::checks_leaks()) return tell_sanitizer(call, with);
  return annotate([&](thread_state& own) {
    recorded_findings findings;
    const report result = run_check({check_kind::exit, {1, 0}, from.pc, false, check_rules::running}, &findings);
    if (!result.check.empty()) as_internal_work([&] { deliver_text(result, findings, own.home->options); });
    return findings.verdict_of(result) == verdict::failed ? 1 : 0;
  });
}

TENURE_DETAIL_YIELDING_HOOK(__lsan_ignore_object, on_ignore_object)
TENURE_DETAIL_YIELDING_HOOK(__lsan_disable, on_disable<1>)
TENURE_DETAIL_YIELDING_HOOK(__lsan_enable, on_disable<-1>)
TENURE_DETAIL_YIELDING_HOOK(__lsan_register_root_region, on_root_region<true>)
TENURE_DETAIL_YIELDING_HOOK(__lsan_unregister_root_region, on_root_region<false>)
TENURE_DETAIL_YIELDING_HOOK(__lsan_do_leak_check, on_leak_check)
TENURE_DETAIL_YIELDING_HOOK(__lsan_do_recoverable_leak_check, on_recoverable_leak_check)

// The program may define these.
__attribute__((weak, visibility("default"))) const char* lsan_default_options() __asm__("__lsan_default_options");
__attribute__((weak, visibility("default"))) const char* lsan_default_suppressions() __asm__(
    "__lsan_default_suppressions");
__attribute__((weak, visibility("default"))) int lsan_is_turned_off() __asm__("__lsan_is_turned_off");

inline void adopt_lsan_defaults(registry& state) {
  state.default_suppressions = lsan_default_suppressions;
  state.turned_off = lsan_is_turned_off;
  const char* (*const volatile defaults)() = lsan_default_options;
  if (defaults == nullptr) return;
  parse_lsan_settings(state.options, defaults());
  load_settings(state.options);  // The environment comes last.
}

TENURE_DETAIL_CLOSE
