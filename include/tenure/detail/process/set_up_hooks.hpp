// Tells whether a thread is inside a function-local static's initialiser or a call_once, which run once in a process.
#pragma once

#include <tenure/detail/process/activation.hpp>

// glibc's other name for pthread_once before 2.34, which needs no look-up.
extern "C" __attribute__((weak)) int __pthread_once(pthread_once_t*, void (*)());

TENURE_DETAIL_OPEN(detail)

/// Asks the guard itself, so an exception or a longjmp out of the initialiser needs no hook.
TENURE_DETAIL_UNINSTRUMENTED inline bool is_in_set_up(const thread_state& own) noexcept {
  if (own.set_up.guard == 0 || !is_readable(own.set_up.guard)) return false;
  const std::uint32_t word = *pointer_to<volatile std::uint32_t>(own.set_up.guard);
  // ThreadSanitizer keeps a once flag as it does a static's guard, whose first byte is set at the end.
  return own.set_up.is_once && !sanitizer::checks_races() ? word % 4 == 1 : word != 0 && word % 256 == 0;
}

/// Its guard is 0 outside set-up.
inline set_up_run running_set_up(const thread_state& own) noexcept {
  return is_in_set_up(own) ? own.set_up : set_up_run{};
}

TENURE_DETAIL_PER_MODULE inline std::uint32_t set_ups_begun = 0;

__attribute__((noinline)) inline void begin_set_up(std::uintptr_t guard, bool is_once) noexcept {
  const errno_keeper keep_errno;
  const sanitizer::looking_away unseen;
  thread_state* const own = load_acquire(hooks_stage) == tracking ? tracked_thread() : nullptr;
  loaded_module module;
  // std::async runs each task inside a call_once, whose flag is on the heap.
  if (own == nullptr || own->busy || is_in_set_up(*own) || (is_once && !find_module(guard, module))) return;
  own->set_up = {guard, add_atomically(set_ups_begun, 1), is_once};
}

/// For when the C++ library is one that a plugin has loaded for itself. Its release and abort understand this.
inline bool acquire_guard(std::uint32_t& guard) noexcept {
  constexpr std::uint32_t pending = 0x100;
  for (unsigned round = 0; load_acquire(guard) % 256 == 0; back_off(round)) {
    if (replace_if(guard, 0, pending)) return true;
  }
  return false;
}

inline long on_guard_acquire(hooked_call& call, const origin&, const any_arguments& with) {
  const bool has_real = !own_malloc_may_be_starting() && call.find() != nullptr;
  if (has_real ? static_cast<int>(forward(call, with)) == 0 : !acquire_guard(*with.pointer<std::uint32_t>(0))) return 0;
  begin_set_up(with.number(0), false);
  return 1;
}

TENURE_DETAIL_UNINSTRUMENTED __attribute__((weak, noinline, visibility("hidden"), section("tenure_hooks"))) long
on_once(hooked_call& call, const origin&, const any_arguments& with) {
  if (*with.pointer<volatile int>(0) == 0) begin_set_up(with.number(0), true);
  if (__pthread_once != nullptr && own_malloc_may_be_starting())
    return call_with(reinterpret_cast<void*>(__pthread_once), with);
  return forward(call, with);
}

#ifdef TENURE_DETAIL_PRELOAD
// Its private C++ library has the plain name, so the program gets this one by its version: see exports.map.
#define TENURE_DETAIL_GUARD_HOOK(...) TENURE_DETAIL_NAMED_HOOK("tenure_guard_acquire", __VA_ARGS__)
__asm__(".symver tenure_guard_acquire, __cxa_guard_acquire@CXXABI_1.3");
#else
#define TENURE_DETAIL_GUARD_HOOK TENURE_DETAIL_WEAK_HOOK
#endif
TENURE_DETAIL_FORWARDING_HOOK(TENURE_DETAIL_GUARD_HOOK, __cxa_guard_acquire, on_guard_acquire)
TENURE_DETAIL_YIELDING_HOOK(call_once, on_once)
TENURE_DETAIL_MOCKABLE_HOOK(pthread_once, on_once)

TENURE_DETAIL_CLOSE
