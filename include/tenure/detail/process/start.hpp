// Finishes starting whole-process tracking before the program's own constructors, or says why it stands down.
#pragma once

#include <tenure/detail/check/exit_check.hpp>
#include <tenure/detail/process/scan.hpp>

#if !TENURE_DETAIL_SANITIZED
#include <tenure/detail/process/heap_hooks.hpp>
#include <tenure/detail/process/lsan_interface.hpp>
#include <tenure/detail/process/stream_hooks.hpp>
#include <tenure/detail/process/thread_hooks.hpp>
#endif

TENURE_DETAIL_OPEN(detail)

/// Null if tracking is on, here or in another module, or is not wanted.
inline const char* reason_to_stand_down(registry& state) {
  if (sanitizer_is_present()) return "a sanitizer is watching this process";
  if (valgrind_is_present()) return "Valgrind is watching this process";
#if !TENURE_DETAIL_SANITIZED
  if (tracked_thread() == nullptr) {
    if (hooks_starved) state.note_gap(lost_blocks);
    const bool is_plugin = !state.stacks.modules().is_permanent(address_of(&hooks_stage));
    return is_plugin && !state.intercepting ? "it is in a library that was loaded after the program started" : nullptr;
  }
  void* (*const volatile allocate)(std::size_t) = std::malloc;
  void* probe = allocate(1);
  const bool seen = probe == nullptr || state.heap.find(address_of(probe)) || state.has_gap(lost_blocks);
  std::free(probe);
  if (!seen) {
    store_release(hooks_stage, standing_down);
    store_release(state.intercepting, false);
    hooked_thread = nullptr;
    return "the program has a malloc of its own, or the C library comes before tenure in its link order";
  }
  store_release(state.whole_process, &whole_process_checks);
  adopt_lsan_defaults(state);
#endif
  static_cast<void>(state);
  return nullptr;
}

__attribute__((constructor(101))) static void start_whole_process() {
  const errno_keeper keep_errno;
  const internal_scope internal;
  find_all_real_calls();
  registry* state = the_registry();
  if (const char* reason = state != nullptr ? reason_to_stand_down(*state) : nullptr) stand_down(reason);
}

TENURE_DETAIL_CLOSE
