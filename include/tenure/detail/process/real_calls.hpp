// Finds the functions that tenure's hooks stand in front of, and what it needs to know about glibc.
#pragma once

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <tenure/detail/os/modules.hpp>

// A hook is weak, so that the program's own definition wins, and has a section of its own, so that stacks can omit it.
#define TENURE_DETAIL_HOOK \
  TENURE_DETAIL_UNINSTRUMENTED __attribute__((weak, noinline, used, visibility("default"), section("tenure_hooks")))

// Defines the C function `name` without redeclaring it, since its declaration depends on the feature macros.
#define TENURE_DETAIL_NAMED_HOOK(symbol, result, name, ...)           \
  TENURE_DETAIL_HOOK result hook_##name(__VA_ARGS__) __asm__(symbol); \
  result hook_##name(__VA_ARGS__)
#define TENURE_DETAIL_WEAK_HOOK(result, name, ...) TENURE_DETAIL_NAMED_HOOK(#name, result, name, __VA_ARGS__)

// clang puts a sanitizer's weak definitions first in the link, so only a strong one gets in front. Since clang 17 they
// jump to a second weak name, which tenure can take and still leave the first to the program.
#if defined(__clang__) && TENURE_DETAIL_SANITIZED && !defined(TENURE_WEAK_HOOKS)
#ifdef __x86_64__
#define TENURE_DETAIL_JUMP "endbr64\n jmp "
#else
#define TENURE_DETAIL_JUMP "hint #34\n b "
#endif
#define TENURE_DETAIL_LABEL(binding, name) binding " " name "\n.type " name ",%function\n" name ":\n"
// The jump is in a section group, of which the linker keeps one copy.
#define TENURE_DETAIL_JUMP_HOOK(labels, result, name, ...)                                           \
  __asm__(".ifndef .Ltenure_" #name "\n.pushsection tenure_hooks,\"axG\",%progbits,tenure_" #name    \
          ",comdat\n.balign 4\n.Ltenure_" #name ":\n" labels TENURE_DETAIL_JUMP "tenure_hook_" #name \
          "\n.popsection\n.endif\n");                                                                \
  TENURE_DETAIL_NAMED_HOOK("tenure_hook_" #name, result, name, __VA_ARGS__)
#define TENURE_DETAIL_FIRST_HOOK(result, name, ...) \
  TENURE_DETAIL_JUMP_HOOK(TENURE_DETAIL_LABEL(".globl", #name), result, name, __VA_ARGS__)
#else
#define TENURE_DETAIL_FIRST_HOOK TENURE_DETAIL_WEAK_HOOK
#endif

#if defined(TENURE_DETAIL_JUMP_HOOK) && __clang_major__ >= 17
#define TENURE_DETAIL_DEFINE_HOOK(result, name, ...)                                                                 \
  TENURE_DETAIL_JUMP_HOOK(TENURE_DETAIL_LABEL(".weak", #name) TENURE_DETAIL_LABEL(".globl", "__interceptor_" #name), \
                          result, name, __VA_ARGS__)
#else
#define TENURE_DETAIL_DEFINE_HOOK TENURE_DETAIL_FIRST_HOOK
#endif

extern "C" {
TENURE_DETAIL_PER_MODULE __attribute__((weak)) extern const char __start_tenure_hooks[], __stop_tenure_hooks[];
}

TENURE_DETAIL_OPEN(detail)

inline address_range own_hook_code() noexcept {
  return {address_of(+__start_tenure_hooks), address_of(+__stop_tenure_hooks)};
}

inline address_range module_range(const void* inside) noexcept {
  loaded_module module{};
  return inside != nullptr && find_module(address_of(inside), module) ? module.range : address_range{};
}

/// Set while this thread is starting the hooks, or is in dlsym, which may allocate.
TENURE_DETAIL_PER_MODULE inline thread_local bool hooks_are_bypassed __attribute__((tls_model("initial-exec"))) = false;

TENURE_DETAIL_UNINSTRUMENTED inline void* next_definition(const char* name) noexcept {
  void* found = nullptr;
  if (sanitizer::is_present() && (name[0] != '_' || name[1] == 'e')) {
    // A runtime that is linked into the program comes before tenure's hooks in no search order.
    char intercepted[64];
    volatile char* end = intercepted;  // Its string functions may not be ready.
    for (const char* each = "___interceptor_"; *each != '\0'; ++each) *end++ = *each;
    for (const char* each = name; *each != '\0'; ++each) *end++ = *each;
    *end = '\0';
    found = dlsym(RTLD_DEFAULT, intercepted + (sanitizer::has_trampolines() ? 0 : 1));
  }
  return found != nullptr ? found : dlsym(RTLD_NEXT, name);
}

/// Before glibc 2.36, RTLD_NEXT leads to a function's oldest version.
inline void* current_version(const char* name, void* found) noexcept {
  const char* version = starts_with(name, "fmemopen")      ? "GLIBC_2.22"
                        : starts_with(name, "quick_exit")  ? "GLIBC_2.24"
                        : starts_with(name, "posix_spawn") ? "GLIBC_2.15"
                        : starts_with(name, "timer_")      ? "GLIBC_2.3.3"
                                                           : nullptr;
  void* current = version != nullptr ? dlvsym(RTLD_NEXT, name, version) : nullptr;
  return current != nullptr && module_range(current).contains(address_of(found)) ? current : found;
}

/// The definition that the program would have called without tenure, or null.
inline void* find_real_call(const char* name) noexcept {
  const errno_keeper keep_errno;
  const bool was_finding = hooks_are_bypassed;
  hooks_are_bypassed = true;
  void* found = next_definition(name);
  if (!sanitizer::is_present()) found = current_version(name, found);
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
  std::uint32_t label = 0;  // Of its stacks.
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

/// Before glibc 2.34 some functions were in libraries of their own, which --as-needed drops once a hook defines them,
/// and which only a plugin may have loaded.
__attribute__((noinline)) inline void* load_real_call(hooked_call& call) noexcept {
  const errno_keeper keep_errno;
  const char* library = starts_with_one_of(call.name, "shm_ mq_ timer_") ? "librt.so.1"
                        : ends_with(call.name, "pty")                    ? "libutil.so.1"
                                                                         : nullptr;
  void* loaded = library != nullptr ? dlopen(library, RTLD_LAZY | RTLD_NODELETE) : nullptr;
  if (loaded != nullptr) store_relaxed(call.real, dlsym(loaded, call.name));
  return load_relaxed(call.real);
}

TENURE_DETAIL_INLINED long call_with(void* function, const any_arguments& with) {
  return reinterpret_cast<long (*)(long, long, long, long, long, long)>(function)(with.at[0], with.at[1], with.at[2],
                                                                                  with.at[3], with.at[4], with.at[5]);
}

/// Not noexcept: a cancelled thread unwinds through it.
TENURE_DETAIL_INLINED long forward(hooked_call& call, const any_arguments& with) {
  void* real = call.find();
  return real != nullptr || (real = load_real_call(call)) != nullptr ? call_with(real, with) : refuse(ENOSYS, -1);
}

TENURE_DETAIL_CLOSE
