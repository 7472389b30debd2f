// The registers of a calling frame.
#pragma once

#include <unwind.h>

#include <tenure/detail/os/exit.hpp>

TENURE_DETAIL_OPEN(detail)

/// Where a call came from: enough to unwind from there. `sp` is 0 where the compiler cannot tell.
struct origin {
  std::uintptr_t pc, sp, fp;
};

// The origin of the call to the function that uses this, which must not be inlined.
#if defined(__x86_64__) && defined(__ELF__)
#define TENURE_DETAIL_CALLER_SP (::tenure::detail::address_of(__builtin_frame_address(0)) + 16)
#elif defined(__aarch64__) && defined(__ELF__) && !defined(__clang__)
#define TENURE_DETAIL_CALLER_SP ::tenure::detail::address_of(__builtin_dwarf_cfa())
#else
#define TENURE_DETAIL_CALLER_SP 0
#endif
#define TENURE_DETAIL_CALLER_REGISTERS \
  TENURE_DETAIL_RETURN_ADDRESS(), TENURE_DETAIL_CALLER_SP, *static_cast<std::uintptr_t*>(__builtin_frame_address(0))
#define TENURE_DETAIL_CALLER() (::tenure::detail::origin{TENURE_DETAIL_CALLER_REGISTERS})

// Defines a TENURE_DETAIL_API function that looks at its caller, and so needs a frame of its own.
#define TENURE_DETAIL_ENTRY __attribute__((noinline)) TENURE_DETAIL_API

/// Reads a word of the stack, which a sanitizer may have poisoned. The exemption cannot go on the callers: g++ leaves
/// poison behind when it inlines checked code into an exempt function.
#if TENURE_DETAIL_SANITIZED
__attribute__((noinline, no_sanitize("address", "thread"))) inline
#else
TENURE_DETAIL_INLINED
#endif
    std::uintptr_t
    stack_word(std::uintptr_t address) noexcept {
  return *reinterpret_cast<const std::uintptr_t*>(address);
}

/// What a frame and its callers can still use. The stack below `sp` and all other registers are dead, and a stale
/// pointer there must not hide a leak.
struct live_frame {
  std::uintptr_t sp;
  std::uintptr_t registers[32];
};

/// libgcc aborts if it is asked to unwind once a static program's destructors have withdrawn its tables, and
/// may read the headers of a library that a fork left half unloaded.
__attribute__((noinline)) inline bool can_unwind() noexcept {
#if defined(__GLIBC__) && !defined(__arm__)
  return prepare_loader_list() == nullptr && _Unwind_FindEnclosingFunction(__builtin_return_address(0)) != nullptr;
#else
  return true;
#endif
}

/// Finds the frame that will resume at `pc`, or if that is 0 the frame that called exit.
inline bool find_live_frame(std::uintptr_t pc, live_frame& frame) noexcept {
  struct search {
    std::uintptr_t pc;
    live_frame& frame;
    bool after_exit, found;
  } wanted{pc, frame, false, false};
  const auto step = [](_Unwind_Context* context, void* argument) -> _Unwind_Reason_Code {
    search& self = *static_cast<search*>(argument);
    if (!self.after_exit && (self.pc == 0 || _Unwind_GetIP(context) != self.pc)) {
      self.after_exit = self.pc == 0 && is_exit_function(_Unwind_GetRegionStart(context));
      return _URC_NO_REASON;
    }
    self.frame = {_Unwind_GetCFA(context), {}};
    [[maybe_unused]] std::uintptr_t* next = self.frame.registers;
#if defined(__x86_64__) && defined(__ELF__)
    for (const int saved : {3, 6, 12, 13, 14, 15}) *next++ = _Unwind_GetGR(context, saved);
#elif defined(__aarch64__) && defined(__ELF__)
    for (int saved = 19; saved <= 29; ++saved) *next++ = _Unwind_GetGR(context, saved);
#endif
    self.found = true;
    return _URC_END_OF_STACK;
  };
  if (can_unwind()) _Unwind_Backtrace(step, &wanted);
  return wanted.found;
}

/// Clears the stack just below the caller, where earlier calls left copies of pointers.
__attribute__((noinline, no_sanitize("address"))) inline void wipe_dead_stack() noexcept {
  char dead[8192];
  __builtin_memset(dead, 0, sizeof dead);
  __asm__ volatile("" : : "r"(+dead) : "memory");
}

TENURE_DETAIL_CLOSE
