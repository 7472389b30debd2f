// The build switches and the compiler attributes that every other header relies on.
#pragma once

#define TENURE_VERSION "0.1.0"

// Meson's and Debian's release builds define no NDEBUG, so optimisation also means "off".
#ifndef TENURE_TRACK
#if defined(TENURE_DETAIL_TRACK_DEFAULT)  // From the CMake target or the Meson dependency.
#define TENURE_TRACK TENURE_DETAIL_TRACK_DEFAULT
#elif defined(NDEBUG) || defined(__OPTIMIZE__)
#define TENURE_TRACK 0
#else
#define TENURE_TRACK 1
#endif
#endif

// TENURE_DETAIL_API marks a function that a .hpp declares and an .ipp defines. A header includes its .ipp when
// TENURE_DETAIL_INLINE_RUNTIME is 1, and <tenure/implementation.hpp> includes them all.
#ifdef TENURE_SEPARATE_COMPILATION
#define TENURE_DETAIL_API
#define TENURE_DETAIL_INLINE_RUNTIME 0
#else
#define TENURE_DETAIL_API inline
#define TENURE_DETAIL_INLINE_RUNTIME TENURE_TRACK
#endif

#if defined(__cpp_exceptions)
#define TENURE_DETAIL_EXCEPTIONS 1
#else
#define TENURE_DETAIL_EXCEPTIONS 0
#endif

// Every inline variable and function-local static needs TENURE_DETAIL_PER_MODULE: with default visibility g++ makes it
// a unique symbol, and a plugin that holds one can never be unloaded.
#ifdef __ELF__
#define TENURE_DETAIL_PER_MODULE __attribute__((visibility("hidden")))
#else
#define TENURE_DETAIL_PER_MODULE
#endif

// Gives a function whose body depends on the mode a different symbol in each, so a mixed build keeps both.
#if TENURE_TRACK
#define TENURE_DETAIL_BY_MODE __attribute__((abi_tag("tracked")))
#else
#define TENURE_DETAIL_BY_MODE
#endif

// After a call, stops it from becoming a jump, which would take the caller's line off the stack.
#define TENURE_DETAIL_KEEP_FRAME() __asm__ volatile("")

#define TENURE_DETAIL_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define TENURE_DETAIL_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
