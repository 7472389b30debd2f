// Finds the functions that tenure's hooks stand in front of, and what it needs to know about glibc.
#pragma once

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <tenure/detail/os/modules.hpp>

// A hook is weak, so that the program's own definition wins, and has a section of its own, so that stacks can omit it.
#define TENURE_DETAIL_HOOK __attribute__((weak, noinline, used, visibility("default"), section("tenure_hooks")))

// Defines the C function `name` without redeclaring it, since its declaration depends on the feature macros.
#define TENURE_DETAIL_DEFINE_HOOK(result, name, ...)                 \
  TENURE_DETAIL_HOOK result hook_##name(__VA_ARGS__) __asm__(#name); \
  result hook_##name(__VA_ARGS__)

extern "C" {
TENURE_DETAIL_PER_MODULE __attribute__((weak)) extern const char __start_tenure_hooks[], __stop_tenure_hooks[];
__attribute__((weak)) void tenure_asan_init() __asm__("__asan_init");
__attribute__((weak)) void tenure_tsan_init() __asm__("__tsan_init");
__attribute__((weak)) void tenure_msan_init() __asm__("__msan_init");
__attribute__((weak)) void tenure_lsan_init() __asm__("__lsan_init");
}

TENURE_DETAIL_OPEN(detail)

inline address_range own_hook_code() noexcept {
  return {address_of(+__start_tenure_hooks), address_of(+__stop_tenure_hooks)};
}

inline bool sanitizer_is_present() noexcept {
  return TENURE_DETAIL_SANITIZED != 0 || (address_of(tenure_asan_init) | address_of(tenure_tsan_init) |
                                          address_of(tenure_msan_init) | address_of(tenure_lsan_init)) != 0;
}

/// Set while this thread is starting the hooks, or is in dlsym, which may allocate.
TENURE_DETAIL_PER_MODULE inline thread_local bool hooks_are_bypassed __attribute__((tls_model("initial-exec"))) = false;

/// The definition that the program would have called without tenure, or null.
inline void* find_real_call(const char* name) noexcept {
  const errno_keeper keep_errno;
  const bool was_finding = hooks_are_bypassed;
  hooks_are_bypassed = true;
  void* found = nullptr;
  if (sanitizer_is_present() && name[0] != '_') {
    // A runtime that is linked into the program comes before tenure's hooks in no search order.
    char intercepted[64] = "__interceptor_";
    volatile char* end = intercepted + sizeof "__interceptor_" - 1;  // Its string functions may not be ready.
    for (const char* each = name; *each != '\0'; ++each) *end++ = *each;
    found = dlsym(RTLD_DEFAULT, intercepted);
  }
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  hooks_are_bypassed = was_finding;
  return found;
}

[[noreturn]] inline void refuse_static_link() noexcept {
  constexpr char line[] = "tenure: <tenure/process.hpp> needs the shared C library: link without -static\n";
  system_call(SYS_write, 2, +line, sizeof line - 1);
  for (;;) system_call(SYS_exit_group, 127);
}

/// One hooked function. Keep it in a static, marked TENURE_DETAIL_FORWARDED if it is to be looked up.
struct alignas(32) hooked_call {
  const char* name;
  void* real = nullptr;
  std::uint32_t root = 0;  // Of its stacks in the call tree.
  bool looked_up = false;

  /// Null if this C library lacks it.
  void* find() noexcept {
    if (load_acquire(looked_up)) return load_relaxed(real);
    void* found = find_real_call(name);
    if (found == nullptr && find_real_call("malloc") == nullptr) refuse_static_link();
    store_relaxed(real, found);
    store_release(looked_up, true);
    return found;
  }
};

#define TENURE_DETAIL_FORWARDED __attribute__((section("tenure_calls")))
TENURE_DETAIL_PER_MODULE
__attribute__((weak)) extern hooked_call first_forwarded_call[] __asm__("__start_tenure_calls");
TENURE_DETAIL_PER_MODULE
__attribute__((weak)) extern hooked_call end_of_forwarded_calls[] __asm__("__stop_tenure_calls");

/// Later, dlsym could wait for a dlopen that waits for this thread, run in a signal handler, or wipe the program's
/// dlerror.
inline void find_all_real_calls() noexcept {
  for (std::uintptr_t at = address_of(+first_forwarded_call); at < address_of(+end_of_forwarded_calls);
       at += sizeof(hooked_call)) {
    pointer_to<hooked_call>(at)->find();
  }
  dlerror();
}

/// On x86-64 and AArch64 Linux, integers and pointers are passed in the same registers whatever their type, and whether
/// or not the function is variadic. So one signature forwards every call that takes only those.
struct any_arguments {
  long at[6];
  int integer(int index) const noexcept { return static_cast<int>(at[index]); }
  std::uintptr_t number(int index) const noexcept { return static_cast<std::uintptr_t>(at[index]); }
  template <class T>
  T* pointer(int index) const noexcept {
    return pointer_to<T>(number(index));
  }
};

/// How a hook fails.
template <class Result>
Result refuse(int error, Result result) noexcept {
  errno = error;
  return result;
}

/// Not noexcept: a cancelled thread unwinds through it.
TENURE_DETAIL_INLINED long forward(hooked_call& call, const any_arguments& with) {
  const auto real = reinterpret_cast<long (*)(long, long, long, long, long, long)>(call.find());
  if (real == nullptr) return refuse(ENOSYS, -1);
  return real(with.at[0], with.at[1], with.at[2], with.at[3], with.at[4], with.at[5]);
}

/// Defines the hook `name` as `body(call, origin, arguments, extra...)`.
#define TENURE_DETAIL_GENERIC_HOOK(name, ...)                                             \
  TENURE_DETAIL_DEFINE_HOOK(long, name, long a, long b, long c, long d, long e, long f) { \
    TENURE_DETAIL_FORWARDED static hooked_call call{#name};                               \
    return __VA_ARGS__(call, TENURE_DETAIL_CALLER(), any_arguments{{a, b, c, d, e, f}});  \
  }

inline address_range module_range(const void* inside) noexcept {
  loaded_module module{};
  return inside != nullptr && find_module(address_of(inside), module) ? module.range : address_range{};
}

/// Where glibc keeps things that the scan must treat specially.
struct runtime_layout {
  address_range libc, loader;
  address_range allocator;  // jemalloc or tcmalloc; empty for glibc's own.
  std::uintptr_t thread_block_size, static_tls_size;

  void find(const void* real_malloc) noexcept {
    libc = module_range(gnu_get_libc_version());
    loader = module_range(pointer_to(_r_debug.r_brk));
    if (!libc.contains(address_of(real_malloc))) allocator = module_range(real_malloc);
    const auto* size = static_cast<const std::uint32_t*>(find_real_call("_thread_db_sizeof_pthread"));
    thread_block_size = size != nullptr ? *size : 2304;
    std::size_t alignment = 0;
    if (void* ask = find_real_call("_dl_get_tls_static_info")) {
      reinterpret_cast<void (*)(std::size_t*, std::size_t*)>(ask)(&static_tls_size, &alignment);
    }
  }

  /// What the loader or another allocator takes for itself is known by pointers that no scan could find.
  TENURE_DETAIL_INLINED bool is_own_caller(std::uintptr_t pc) const noexcept {
    return loader.contains(pc) || allocator.contains(pc);
  }

  /// A thread's control block, which has its keys' values, with its static thread-local variables.
  address_range thread_storage(std::uintptr_t thread) const noexcept {
    const std::uintptr_t end = thread + thread_block_size;
#ifdef __x86_64__
    return {static_tls_size > thread_block_size ? end - static_tls_size : thread, end};
#else
    return {thread, end + static_tls_size};
#endif
  }
};

TENURE_DETAIL_PER_MODULE inline runtime_layout runtime{};

TENURE_DETAIL_CLOSE
