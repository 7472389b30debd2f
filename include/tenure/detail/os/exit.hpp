// The last moment of a process.
#pragma once

#include <cstdio>
#include <tenure/detail/os/modules.hpp>

TENURE_DETAIL_OPEN(detail)

/// MinGW runs destructor functions before the destructors of statics, and macOS ignores their priorities. There a
/// module ends from the last of the exit handlers that its files registered before they made any static.
#ifndef __ELF__
constexpr bool ends_by_exit_handler = true;
#else
constexpr bool ends_by_exit_handler = false;
#endif

/// As an inline variable, calls `start` once in each module, among its static constructors.
struct at_start_up {
  explicit at_start_up(void (*start)()) noexcept { start(); }
};

/// Called from a module's last destructor, runs `handler(status)` once every module's destructors have run.
/// Where the C library has no such moment it runs now, and the status is taken to be 0.
inline void run_after_destructors(void (*handler)(int)) noexcept {
#ifdef __GLIBC__
  const auto call = [](int status, void* function) { reinterpret_cast<void (*)(int)>(function)(status & 0xff); };
  if (on_exit(call, reinterpret_cast<void*>(handler)) == 0) return;
#endif
  handler(0);
}

/// Ends the process from inside exit, with another status.
[[noreturn]] inline void exit_now(int status) noexcept {
#ifdef __GLIBC__
  std::exit(status);  // glibc goes on with the remaining handlers, such as a sanitizer's, and then flushes.
#else
  std::fflush(nullptr);
  std::_Exit(status);
#endif
}

/// Whether the function that starts at `start` is the C library's exit.
inline bool is_exit_function(std::uintptr_t start) noexcept {
  void (*const function)(int) = std::exit;
  if (start == address_of(function)) return true;
#ifdef __linux__
  // In a program that is not position-independent, the address of exit is that of a stub.
  Dl_info info;
  return dladdr(pointer_to(start), &info) != 0 && address_of(info.dli_saddr) == start &&
         std::strcmp(info.dli_sname, "exit") == 0;
#else
  return false;
#endif
}

TENURE_DETAIL_CLOSE
