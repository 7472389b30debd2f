// Takes a sanitizer's frames out of a named stack, so that it reads as it does without one.
#pragma once

#include <tenure/detail/symbols/demangle.hpp>
#include <tenure/detail/symbols/origin.hpp>

TENURE_DETAIL_OPEN(detail)

/// Of a sanitizer's runtime, which may be linked into the program.
inline bool is_sanitizer_frame(const frame& call) noexcept {
  return starts_with_one_of(base_name(call.module), "libasan.so libtsan.so liblsan.so libclang_rt.") ||
         starts_with_one_of(outermost_scope(call.symbol), "6__asan 6__tsan 6__lsan 11__sanitizer") ||
         starts_with_one_of(call.symbol, "__interceptor_ ___interceptor_ __asan_ __tsan_ __lsan_");
}

/// A sanitizer tells of an allocation from deep inside itself. This starts the stack at the call that the program made.
inline void start_at_sanitizers_entry(call_stack& stack) {
  constexpr std::size_t deepest = 12;
  if (stack.size() < 2 || !is_intercepted_call(stack[0]) || stack[0].symbol != "malloc") return;
  if (is_runtime_module(stack[1].module) && !is_sanitizer_frame(stack[1])) return;  // It did not come through one.
  for (std::size_t at = 1; at < stack.size() && at < deepest; ++at) {
    std::string_view name = stack[at].symbol;
    const bool is_entry = consume(name, "__interceptor_") || consume(name, "___interceptor_") ||
                          starts_with_one_of(name, "_Znwm _Znam") ||
                          is_one_of(name,
                                    "malloc calloc realloc reallocarray memalign aligned_alloc posix_memalign "
                                    "valloc pvalloc strdup __strdup strndup __strndup");
    if (!is_entry) continue;
    frame entry;
    entry.symbol = take_until(name, '.');
    entry.function = demangle(entry.symbol);
    stack[at] = entry;
    stack.erase(stack.begin(), stack.begin() + static_cast<std::ptrdiff_t>(at));
    break;
  }
}

inline void drop_sanitizer_frames(call_stack& stack) {
  start_at_sanitizers_entry(stack);
  for (std::size_t at = stack.size(); at-- > 1;) {
    if (is_sanitizer_frame(stack[at])) stack.erase(stack.begin() + static_cast<std::ptrdiff_t>(at));
  }
}

TENURE_DETAIL_CLOSE
