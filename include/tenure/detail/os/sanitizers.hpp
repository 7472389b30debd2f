// Which sanitizer this file is compiled for, which is in the process, and how to stay out of its way.
#pragma once

#include <tenure/detail/base/config.hpp>

#ifdef __has_feature
#define TENURE_DETAIL_HAS_FEATURE(name) __has_feature(name)
#else
#define TENURE_DETAIL_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || TENURE_DETAIL_HAS_FEATURE(thread_sanitizer)
#define TENURE_DETAIL_TSAN 1
#else
#define TENURE_DETAIL_TSAN 0
#endif
#if defined(__SANITIZE_ADDRESS__) || TENURE_DETAIL_HAS_FEATURE(address_sanitizer)
#define TENURE_DETAIL_ASAN 1
#else
#define TENURE_DETAIL_ASAN 0
#endif
// These two keep state for every byte, which a scan would have to get past.
#if defined(__SANITIZE_HWADDRESS__) || TENURE_DETAIL_HAS_FEATURE(hwaddress_sanitizer) || \
    TENURE_DETAIL_HAS_FEATURE(memory_sanitizer)
#define TENURE_DETAIL_UNSUPPORTED_SANITIZER 1
#else
#define TENURE_DETAIL_UNSUPPORTED_SANITIZER 0
#endif
#if TENURE_DETAIL_TSAN || TENURE_DETAIL_ASAN || TENURE_DETAIL_UNSUPPORTED_SANITIZER || \
    TENURE_DETAIL_HAS_FEATURE(leak_sanitizer)
#define TENURE_DETAIL_SANITIZED 1
#else
#define TENURE_DETAIL_SANITIZED 0
#endif

// For code that may run while ThreadSanitizer starts or holds its locks. It may call only such code, or what is
// inlined.
#if !TENURE_DETAIL_TSAN
#define TENURE_DETAIL_UNTRACED
#elif __has_attribute(disable_sanitizer_instrumentation)
#define TENURE_DETAIL_UNTRACED __attribute__((disable_sanitizer_instrumentation))
#else
#define TENURE_DETAIL_UNTRACED __attribute__((no_sanitize("thread")))
#endif

// The same for code that may also run before AddressSanitizer has its shadow memory.
#if TENURE_DETAIL_ASAN
#define TENURE_DETAIL_UNINSTRUMENTED __attribute__((no_sanitize("address")))
#else
#define TENURE_DETAIL_UNINSTRUMENTED TENURE_DETAIL_UNTRACED
#endif

// Declares a pointer to a function of a sanitizer's runtime, which is null without one.
#ifdef __ELF__
#define TENURE_DETAIL_IF_LINKED(result, name, symbol, ...) \
  __attribute__((weak, visibility("default"))) result name(__VA_ARGS__) __asm__(symbol)
#else
#define TENURE_DETAIL_IF_LINKED(result, name, symbol, ...) static result (*const name)(__VA_ARGS__) = nullptr
#endif

#if TENURE_DETAIL_SANITIZED && defined(__clang__) && __clang_major__ >= 17
#define TENURE_DETAIL_OLDER_PREFIX "___interceptor_"  // The name with two underscores is a hook's.
#else
#define TENURE_DETAIL_OLDER_PREFIX "__interceptor_"
#endif
// Defines `name()`, which returns the sanitizer's own version of a call, or null.
#define TENURE_DETAIL_INTERCEPTOR(result, name, symbol, ...)                                     \
  TENURE_DETAIL_IF_LINKED(result, older_##name, TENURE_DETAIL_OLDER_PREFIX symbol, __VA_ARGS__); \
  TENURE_DETAIL_IF_LINKED(result, newer_##name, "___interceptor_" symbol, __VA_ARGS__);          \
  TENURE_DETAIL_INLINED auto name() noexcept { return has_trampolines() ? newer_##name : older_##name; }

TENURE_DETAIL_OPEN(detail)
namespace sanitizer {

TENURE_DETAIL_IF_LINKED(void, start_asan, "__asan_init", );
TENURE_DETAIL_IF_LINKED(void, start_lsan, "__lsan_init", );
TENURE_DETAIL_IF_LINKED(void, start_tsan, "__tsan_init", );
TENURE_DETAIL_IF_LINKED(void, start_msan, "__msan_init", );
TENURE_DETAIL_IF_LINKED(void, start_hwasan, "__hwasan_init", );
TENURE_DETAIL_IF_LINKED(void, call_at_death, "__sanitizer_set_death_callback", void (*)());
TENURE_DETAIL_IF_LINKED(int, has_reported_error, "__asan_report_present", );
TENURE_DETAIL_IF_LINKED(void*, own_fake_stack, "__asan_get_current_fake_stack", );
TENURE_DETAIL_IF_LINKED(void*, find_fake_frame, "__asan_addr_is_in_fake_stack", void*, void*, void**, void**);
TENURE_DETAIL_IF_LINKED(void, innermost_malloc, "___interceptor_malloc", );

/// Since clang 17 and g++ 14, `name` jumps to __interceptor_`name`, a weak alias of the one with three underscores.
TENURE_DETAIL_INLINED bool has_trampolines() noexcept { return innermost_malloc != nullptr; }
TENURE_DETAIL_INLINED bool checks_addresses() noexcept { return start_asan != nullptr; }
TENURE_DETAIL_INLINED bool checks_leaks() noexcept { return start_asan != nullptr || start_lsan != nullptr; }
TENURE_DETAIL_INLINED bool checks_races() noexcept { return start_tsan != nullptr; }
TENURE_DETAIL_INLINED bool is_unsupported() noexcept { return start_msan != nullptr || start_hwasan != nullptr; }

/// Whether a sanitizer has the heap.
TENURE_DETAIL_INLINED bool is_present() noexcept { return checks_leaks() || checks_races() || is_unsupported(); }

#if TENURE_DETAIL_TSAN
// tenure's own tests define this, so that they find races in the registry.
TENURE_DETAIL_IF_LINKED(void, shows_own_races, "tenure_shows_own_races", );
void ignore_accesses(const char*, int) __asm__("AnnotateIgnoreWritesBegin");
void heed_accesses(const char*, int) __asm__("AnnotateIgnoreWritesEnd");
void ignore_order(const char*, int) __asm__("AnnotateIgnoreSyncBegin");
void heed_order(const char*, int) __asm__("AnnotateIgnoreSyncEnd");

/// The registry's locks and atomics order the threads that pass through it, which would hide their races. So
/// ThreadSanitizer sees nothing of a thread from look_away to look_again. These nest.
inline void look_away() noexcept {
  if (shows_own_races != nullptr) return;
  ignore_accesses("", 0);
  ignore_order("", 0);
}
inline void look_again() noexcept {
  if (shows_own_races != nullptr) return;
  heed_order("", 0);
  heed_accesses("", 0);
}
#else
TENURE_DETAIL_INLINED void look_away() noexcept {}
TENURE_DETAIL_INLINED void look_again() noexcept {}
#endif

struct looking_away {
  TENURE_DETAIL_INLINED looking_away() noexcept { look_away(); }
  looking_away(const looking_away&) = delete;
  looking_away& operator=(const looking_away&) = delete;
  TENURE_DETAIL_INLINED ~looking_away() { look_again(); }
};

}  // namespace sanitizer
TENURE_DETAIL_CLOSE
