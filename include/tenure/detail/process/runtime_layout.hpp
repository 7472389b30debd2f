// What tenure needs to know about glibc, the allocator and a sanitizer, and how a hook is defined with that knowledge.
#pragma once

#include <tenure/detail/process/real_calls.hpp>
#include <tenure/detail/registry/section.hpp>

TENURE_DETAIL_OPEN(detail)

namespace sanitizer {
// Can be seen only where the runtime is part of the program, which is where its calls look like the program's.
TENURE_DETAIL_IF_LINKED(bool, start_symbolizer, "_ZN11__sanitizer17SymbolizerProcess25StartSymbolizerSubprocessEv", );
}  // namespace sanitizer

struct runtime_layout {
  address_range libc, libpthread, loader_code, loader_data;
  address_range allocator;           // jemalloc's library, or a sanitizer's; empty for glibc's own.
  std::uintptr_t after_initialiser;  // Where the initialisers of the program's globals return to, if known.
  bool sanitizer_has_started;
  unsigned threads_starting;  // That a sanitizer has yet to hand over to the program.
  std::uintptr_t thread_block_size, static_tls_size;

  void find(const void* real_malloc) noexcept {
    libc = module_range(gnu_get_libc_version());
    libpthread = module_range(find_real_call("pthread_setschedprio"));  // No sanitizer stands in front of it.
    for_each_module([&](const dl_phdr_info& info) {
      loader_code = segment_at(info, _r_debug.r_brk);
      loader_data = segment_at(info, describe(info).range.end - 1);
      return loader_code.end != 0;
    });
    allocator = module_range(real_malloc);
    if (libc.contains(address_of(real_malloc)) || allocator.contains(own_hook_code().begin)) allocator = {};
#ifdef __x86_64__
    const auto* size = static_cast<const std::uint32_t*>(find_real_call("_thread_db_sizeof_pthread"));
    // Only from 2.34 on is the size published. Before, it changed once.
    thread_block_size = size != nullptr ? *size : strverscmp(gnu_get_libc_version(), "2.32") < 0 ? 2304 : 2496;
#else
    std::uintptr_t after_block;
    __asm__("mrs %0, tpidr_el0" : "=r"(after_block));
    thread_block_size = after_block - thread_key();
#endif
    std::size_t alignment = 0;
    if (void* ask = find_real_call("_dl_get_tls_static_info")) {
      reinterpret_cast<void (*)(std::size_t*, std::size_t*)>(ask)(&static_tls_size, &alignment);
    }
  }

  /// What the loader or another allocator takes for itself is known by pointers that no scan could find.
  TENURE_DETAIL_INLINED bool is_own_caller(std::uintptr_t pc) const noexcept {
    return loader_code.contains(pc) || (allocator.contains(pc) && !sanitizer::is_present());
  }

  /// Whether an allocator or a sanitizer makes this call for itself.
  TENURE_DETAIL_INLINED bool is_allocators_call(std::uintptr_t pc) const noexcept {
    return allocator.contains(pc) ||
           (sanitizer::start_symbolizer != nullptr && pc - address_of(sanitizer::start_symbolizer) < 4096);
  }

  /// A thread's control block, which has its keys' values and its result.
  address_range thread_block(std::uintptr_t thread) const noexcept { return {thread, thread + thread_block_size}; }

  /// The same with its static thread-local variables.
  address_range thread_storage(std::uintptr_t thread) const noexcept {
#ifdef __x86_64__
    const std::uintptr_t end = thread + thread_block_size;  // glibc counts the block as part of them.
    return {static_tls_size > thread_block_size ? end - static_tls_size : thread, end};
#else
    return {thread, thread + thread_block_size + static_tls_size};
#endif
  }
};

TENURE_DETAIL_PER_MODULE inline runtime_layout runtime{};

/// Whether a sanitizer is still setting up the process or this thread.
TENURE_DETAIL_INLINED bool sanitizer_is_starting() noexcept {
  return sanitizer::is_present() && (!runtime.sanitizer_has_started ||
                                     (attached_thread == nullptr && load_relaxed(runtime.threads_starting) != 0));
}

/// A sanitizer makes hooked calls while it starts and while it prints a report, when no instrumented code may run.
TENURE_DETAIL_INLINED bool is_sanitizers_call(std::uintptr_t pc) noexcept {
  return sanitizer_is_starting() || (sanitizer::is_present() && runtime.is_allocators_call(pc));
}

/// Whether its name starts as those of the __lsan_ functions do.
TENURE_DETAIL_INLINED bool is_annotation(const hooked_call& call) noexcept {
  return call.name[0] == '_' && call.name[2] == 'l';
}

TENURE_DETAIL_UNINSTRUMENTED inline long pass_on_sanitizers_call(hooked_call& call, const any_arguments& with) {
  // It registers a root for what dlsym allocates, and takes that back at a moment when dlsym must not be called again.
  for (hooked_call* each = first_forwarded_call; each != end_of_forwarded_calls && is_annotation(call); ++each) {
    if (is_annotation(*each) && each->real == nullptr) each->real = dlsym(RTLD_NEXT, each->name);
  }
  // A look-up that fails allocates, which g++ 10's LeakSanitizer cannot bear while it starts.
  const bool is_fragile = !runtime.sanitizer_has_started && sanitizer::checks_leaks() && !sanitizer::checks_addresses();
  void* real = call.real != nullptr ? call.real : is_fragile ? dlsym(RTLD_NEXT, call.name) : next_definition(call.name);
  return real != nullptr ? call_with(real, with) : 0;
}

using hook_body = long(hooked_call& call, const origin& from, const any_arguments& with);

TENURE_DETAIL_UNINSTRUMENTED __attribute__((weak, noinline, visibility("hidden"), section("tenure_hooks"))) long
enter_hook(hook_body* body, hooked_call& call, const origin& from, const any_arguments& with) {
  return is_sanitizers_call(from.pc) ? pass_on_sanitizers_call(call, with) : body(call, from, with);
}

/// Defines the hook `name` as a hook_body.
#define TENURE_DETAIL_FORWARDING_HOOK(define, name, ...)                                             \
  define(long, name, long a, long b, long c, long d, long e, long f) {                               \
    TENURE_DETAIL_FORWARDED static hooked_call call{#name};                                          \
    return enter_hook(__VA_ARGS__, call, TENURE_DETAIL_CALLER(), any_arguments{{a, b, c, d, e, f}}); \
  }
#define TENURE_DETAIL_GENERIC_HOOK(name, ...) \
  TENURE_DETAIL_FORWARDING_HOOK(TENURE_DETAIL_DEFINE_HOOK, name, __VA_ARGS__)

// Gives way to the program's own definition, and to that of a sanitizer that is linked in.
#define TENURE_DETAIL_YIELDING_HOOK(name, ...) TENURE_DETAIL_FORWARDING_HOOK(TENURE_DETAIL_WEAK_HOOK, name, __VA_ARGS__)

// Programs define some calls for their tests, so those stay weak unless the sanitizer has them too.
#if TENURE_DETAIL_TSAN
#define TENURE_DETAIL_MOCKABLE_HOOK TENURE_DETAIL_GENERIC_HOOK
#else
#define TENURE_DETAIL_MOCKABLE_HOOK TENURE_DETAIL_YIELDING_HOOK
#endif

TENURE_DETAIL_CLOSE
