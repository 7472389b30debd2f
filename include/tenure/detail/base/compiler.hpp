// Every compiler extension that a public header uses. Other compilers than g++ and clang never track.
#pragma once

#include <tenure/detail/base/switches.h>

// These expand their arguments first.
#define TENURE_DETAIL_TEXT(number) TENURE_DETAIL_QUOTE(number)
#define TENURE_DETAIL_QUOTE(number) #number
#define TENURE_DETAIL_PASTE(left, right) TENURE_DETAIL_PASTE_TOKENS(left, right)
#define TENURE_DETAIL_PASTE_TOKENS(left, right) left##right

#if defined(__cpp_exceptions)
#define TENURE_DETAIL_EXCEPTIONS 1
#else
#define TENURE_DETAIL_EXCEPTIONS 0
#endif

#if TENURE_DETAIL_GNU
#define TENURE_DETAIL_INLINED inline __attribute__((always_inline))
#define TENURE_DETAIL_NOT_INLINED __attribute__((noinline))
#define TENURE_DETAIL_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define TENURE_DETAIL_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
// After a call, stops it from becoming a jump, which would take the caller's line off the stack.
#define TENURE_DETAIL_KEEP_FRAME() __asm__ volatile("")
#define TENURE_DETAIL_RETURN_ADDRESS() reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))
#define TENURE_DETAIL_CALLER_FILE() __builtin_FILE()
#define TENURE_DETAIL_CALLER_LINE() __builtin_LINE()
#define TENURE_DETAIL_SIGNATURE __PRETTY_FUNCTION__
// A function of the standard library, without the cost of its header.
#define TENURE_DETAIL_STD(function) __builtin_##function
#define TENURE_DETAIL_BEGIN_NARROWING                                               \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wconversion\"") \
      _Pragma("GCC diagnostic ignored \"-Wsign-conversion\"")
#define TENURE_DETAIL_END_NARROWING _Pragma("GCC diagnostic pop")
#else
#include <cstring>
#include <memory>
#define TENURE_DETAIL_INLINED inline
#define TENURE_DETAIL_NOT_INLINED
#define TENURE_DETAIL_LIKELY(condition) (condition)
#define TENURE_DETAIL_UNLIKELY(condition) (condition)
#define TENURE_DETAIL_KEEP_FRAME() static_cast<void>(0)
#define TENURE_DETAIL_RETURN_ADDRESS() 0
#define TENURE_DETAIL_CALLER_FILE() nullptr
#define TENURE_DETAIL_CALLER_LINE() 0
#define TENURE_DETAIL_SIGNATURE "[T = resource]"
#define TENURE_DETAIL_STD(function) ::std::function
#define TENURE_DETAIL_BEGIN_NARROWING
#define TENURE_DETAIL_END_NARROWING
#endif

// Every inline variable and function-local static needs TENURE_DETAIL_PER_MODULE: with default visibility g++ makes it
// a unique symbol, and a plugin that holds one can never be unloaded.
// TENURE_DETAIL_MERGEABLE defines a function for other source files to call, of which a link may have several copies.
#if TENURE_DETAIL_GNU && (defined(__ELF__) || defined(__APPLE__))
#define TENURE_DETAIL_PER_MODULE __attribute__((visibility("hidden")))
#define TENURE_DETAIL_MERGEABLE __attribute__((weak))
#elif TENURE_DETAIL_GNU
#define TENURE_DETAIL_PER_MODULE
#define TENURE_DETAIL_MERGEABLE inline __attribute__((used))
#else
#define TENURE_DETAIL_PER_MODULE
#define TENURE_DETAIL_MERGEABLE
#endif
