// The calls that change what a signal does. tenure's own handlers must outlast them.
#pragma once

#include <tenure/detail/process/activation.hpp>
#include <tenure/detail/process/request_signal.hpp>
#include <tenure/detail/process/thread_stop.hpp>

TENURE_DETAIL_OPEN(detail)

/// A handler that `tenure run` puts in place of a default action. The program must see the default: Python, for one,
/// handles Ctrl-C only if nothing else does.
struct default_stand_in {
  void (*handler)(int, siginfo_t*, void*);
  void (*install)(int number);  // If the action is the default, and the signal is one of its.
};
TENURE_DETAIL_PER_MODULE inline default_stand_in in_place_of_default{};

inline void after_signal_call(int number, bool has_set) noexcept {
  const errno_keeper keep_errno;
  request_signal::one.after_call(number, has_set);
  if (has_set && in_place_of_default.install != nullptr) in_place_of_default.install(number);
}

inline long on_sigaction(hooked_call& call, const origin&, const any_arguments& with) {
  const int result = static_cast<int>(forward(call, with));
  auto* old = result == 0 ? with.pointer<struct sigaction>(2) : nullptr;
  if (old != nullptr) clear_unused_mask(*old);
  if (old != nullptr && old->sa_handler != SIG_DFL && old->sa_sigaction == in_place_of_default.handler) *old = {};
  if (result == 0) after_signal_call(with.integer(0), with.number(1) != 0);
  return result;
}

inline long on_signal(hooked_call& call, const origin&, const any_arguments& with) {
  const long old = forward(call, with);
  if (old != kernel_argument(SIG_ERR)) after_signal_call(with.integer(0), true);
  return old == kernel_argument(in_place_of_default.handler) ? kernel_argument(SIG_DFL) : old;
}

TENURE_DETAIL_GENERIC_HOOK(sigaction, on_sigaction)
TENURE_DETAIL_YIELDING_HOOK(signal, on_signal)
TENURE_DETAIL_YIELDING_HOOK(bsd_signal, on_signal)
TENURE_DETAIL_YIELDING_HOOK(sysv_signal, on_signal)
TENURE_DETAIL_YIELDING_HOOK(__sysv_signal, on_signal)
TENURE_DETAIL_YIELDING_HOOK(sigset, on_signal)

TENURE_DETAIL_CLOSE
