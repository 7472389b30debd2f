// Finishes starting whole-process tracking before the program's own constructors, or says why it stands down.
#pragma once

#include <tenure/detail/check/exit_check.hpp>
#include <tenure/detail/process/scan.hpp>
#include <tenure/detail/process/succession.hpp>

#if !TENURE_DETAIL_UNSUPPORTED_SANITIZER
#include <tenure/detail/process/bypass_hooks.hpp>
#include <tenure/detail/process/lsan_interface.hpp>
#include <tenure/detail/process/root_hooks.hpp>
#include <tenure/detail/process/signal_hooks.hpp>
#include <tenure/detail/process/stream_hooks.hpp>
#include <tenure/detail/process/system_objects.hpp>
#include <tenure/detail/process/thread_hooks.hpp>
#endif
#if !TENURE_DETAIL_SANITIZED
#include <tenure/detail/process/allocator_calls.hpp>
#include <tenure/detail/process/operator_hooks.hpp>
#elif !TENURE_DETAIL_ASAN && !TENURE_DETAIL_UNSUPPORTED_SANITIZER
#include <tenure/detail/process/rarer_heap_hooks.hpp>
#endif

TENURE_DETAIL_OPEN(detail)

/// Whether a block that a shared library allocates and frees is seen both times.
inline bool sees_the_heap(registry& state) noexcept {
  const auto as_libraries_have = [](auto* own, const char* name) {
    void* found = sanitizer::is_present() ? find_real_call(name) : dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<decltype(own)>(found);
  };
  const auto is_seen = [&](std::uintptr_t block) { return static_cast<bool>(state.heap.find(block)); };
  const auto release = as_libraries_have(&std::free, "free");
  bool seen = true;
  for (void* probe : {as_libraries_have(&std::malloc, "malloc")(1), as_libraries_have(&std::calloc, "calloc")(1, 1)}) {
    const std::uintptr_t block = address_of(probe);
    seen = seen && (probe == nullptr || is_seen(block));
    release(probe);
    seen = seen && !is_seen(block);
  }
  return seen || state.has_gap(lost_blocks);
}

/// The first of the calls without which a whole class of resources goes unseen, if it does not reach its hook.
inline const char* find_unseen_call() {
#ifndef TENURE_DETAIL_PRELOAD  // What stands in front of that library passes its calls on.
  for (const char* name : {"mmap", "pthread_create"}) {
    void* first = dlsym(RTLD_DEFAULT, name);
    if (sanitizer::has_trampolines() && first == dlsym(RTLD_DEFAULT, join({"__interceptor_trampoline_", name}).c_str()))
      first = dlsym(RTLD_DEFAULT, join({"__interceptor_", name}).c_str());
    if (!own_hook_code().contains(address_of(first))) return name;
  }
#endif
  return nullptr;
}

/// Null if tracking is on, here or in another module, or is not wanted.
inline const char* reason_to_stand_down(registry& state) {
  if (TENURE_DETAIL_UNSUPPORTED_SANITIZER != 0 || sanitizer::is_unsupported())
    return "this sanitizer allows no scan: check a build with AddressSanitizer, ThreadSanitizer or none";
  if (valgrind_is_present()) return "Valgrind is watching this process: run it without Valgrind too";
  runtime.sanitizer_has_started = true;
  if (tracked_thread() == nullptr) {
    if (hooks_starved) state.note_gap(lost_blocks);
    if (state.intercepting || state.leaves_out_this_process()) return nullptr;
    if (!state.options.detect_leaks) state.stood_down = state.intern("detect_leaks was 0 when the program started");
    const bool is_plugin = !state.stacks.modules().is_permanent(address_of(&hooks_stage));
    return is_plugin ? "it is in a library that was loaded after the program started: link it to the program" : nullptr;
  }
  const char* unseen = find_unseen_call();
  if (!sees_the_heap(state) || (unseen != nullptr && sanitizer::is_present())) {
    store_release(hooks_stage, standing_down);
    store_release(state.intercepting, false);
    hooked_thread = nullptr;
    if (sanitizer::is_present())
      return "the sanitizer comes before tenure's hooks: compile them into the program with its -fsanitize, and "
             "without -static-libasan or its like";
    return "malloc does not reach tenure's hook: use the C library's malloc or a shared allocator's, and let the "
           "linker export the hooks";
  }
  if (unseen != nullptr) state.unseen_call = state.intern(unseen);
  store_release(state.whole_process, &whole_process_checks);
  succession::start(state);
#if !TENURE_DETAIL_SANITIZED
  // Where the linker has hidden an operator, the C++ library's own calls malloc.
  if (!own_hook_code().contains(address_of(dlsym(RTLD_DEFAULT, "_ZdlPv")))) operators_replaced = true;
  redirect_allocator_calls(state);
#endif
#if !TENURE_DETAIL_UNSUPPORTED_SANITIZER
  adopt_lsan_defaults(state);
#endif
  return nullptr;
}

__attribute__((constructor(101))) static void start_whole_process() {
  const errno_keeper keep_errno;
  // A sanitizer starts with look-ups that fail. The first call reads their error and the second frees it, which
  // tenure's own look-ups would do unseen.
  for (int round = 0; round < 2 && sanitizer::is_present(); ++round) dlerror();
  runtime.after_initialiser = TENURE_DETAIL_RETURN_ADDRESS();
  const internal_scope internal;
  registry* state = the_registry();
  if (const char* reason = state != nullptr ? reason_to_stand_down(*state) : nullptr) stand_down(reason);
  find_all_real_calls();
}

TENURE_DETAIL_CLOSE
