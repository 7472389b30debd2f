// A stack for tenure's deeper work, where the program's own is a fibre's, a signal handler's or nearly used up.
#pragma once

#include <tenure/detail/os/pages.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// Whether the caller is on `stack`, with `bytes` to go.
TENURE_DETAIL_INLINED bool has_room(const address_range& stack, std::uintptr_t bytes) noexcept {
  const std::uintptr_t here = address_of(__builtin_frame_address(0));
  return stack.contains(here) && here - stack.begin > bytes;
}

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))

/// With `top` 0 it stays on this stack.
__attribute__((noinline)) inline void call_on_stack(void (*work)(void*), void* argument, std::uintptr_t top) noexcept {
  if (top == 0) return work(argument);  // From this, the compiler also knows which registers do not survive.
  // With a frame of no fixed size, an unwinder goes by the frame pointer, and so finds its way back.
  __asm__ volatile("" : : "r"(__builtin_alloca(top % 16 + 1)));
#ifdef __x86_64__
  __asm__ volatile("mov %%rsp, %%r12\n mov %2, %%rsp\n call *%1\n mov %%r12, %%rsp"
                   : "+D"(argument), "+S"(work), "+d"(top)
                   :
                   : "rax", "rcx", "r8", "r9", "r10", "r11", "r12", "memory", "cc");
#else
  __asm__ volatile("mov x20, sp\n mov sp, %2\n mov x0, %0\n blr %1\n mov sp, x20"
                   :
                   : "r"(argument), "r"(work), "r"(top)
                   : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                     "x15", "x16", "x17", "x18", "x20", "x30", "memory", "cc");
#endif
}

/// `kept` is where the calling thread keeps its spare stack between uses. Without memory the work runs where it is.
__attribute__((noinline)) inline void call_on_spare_stack(void*& kept, void (*work)(void*), void* argument) noexcept {
  constexpr std::size_t size = std::size_t{256} * 1024;
  void* pages = exchange_atomically(kept, nullptr);
  if (pages == nullptr) pages = map_pages(size);
  // Once a handler has left the signal stack, the kernel would put the next signal on top of its frames.
  stack_t for_signals{};
  const std::uint64_t all = ~std::uint64_t{0};
  std::uint64_t before = 0;
  const bool in_handler =
      system_call(SYS_sigaltstack, 0, &for_signals) == 0 && (for_signals.ss_flags & SS_ONSTACK) != 0;
  if (in_handler) system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
  call_on_stack(work, argument, pages != nullptr ? address_of(pages) + size : 0);
  if (in_handler) system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, sizeof all);
  if (pages != nullptr && !replace_if(kept, nullptr, pages)) unmap_pages(pages, size);
}

#else
inline void call_on_spare_stack(void*&, void (*work)(void*), void* argument) noexcept { work(argument); }
#endif

template <class Work>
TENURE_DETAIL_INLINED void on_spare_stack(void*& kept, Work work) noexcept {
  void (*const call)(void*) = [](void* given) { (*static_cast<Work*>(given))(); };
  call_on_spare_stack(kept, call, &work);
}

TENURE_DETAIL_CLOSE
