// The system's headers, and system calls that bypass tenure's own interception and leave errno alone.
#pragma once

#include <tenure/detail/base/atomic.hpp>
#include <tenure/detail/base/errno_keeper.hpp>
#include <tenure/detail/os/sanitizers.hpp>

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>
#else
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#endif

TENURE_DETAIL_OPEN(detail)

struct address_range {
  std::uintptr_t begin, end;
  TENURE_DETAIL_INLINED bool contains(std::uintptr_t address) const noexcept { return address - begin < end - begin; }
};

template <class T>
TENURE_DETAIL_INLINED std::uintptr_t address_of(T* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}
template <class T = void>
TENURE_DETAIL_INLINED T* pointer_to(std::uintptr_t address) noexcept {
  return reinterpret_cast<T*>(address);
}

#ifdef __linux__

/// Returns the result, or minus the error number. Never a cancellation point.
TENURE_DETAIL_UNTRACED inline long call_kernel(long number, const long (&argument)[6]) noexcept {
#if defined(__x86_64__)
  long result;
  __asm__ volatile("mov %5, %%r10\n mov %6, %%r8\n mov %7, %%r9\n syscall"
                   : "=a"(result)
                   : "0"(number), "D"(argument[0]), "S"(argument[1]), "d"(argument[2]), "g"(argument[3]),
                     "g"(argument[4]), "g"(argument[5])
                   : "rcx", "r8", "r9", "r10", "r11", "memory");
  return result;
#elif defined(__aarch64__)
  long result;
  __asm__ volatile("mov x8, %1\n ldp x0, x1, [%2]\n ldp x2, x3, [%2, 16]\n ldp x4, x5, [%2, 32]\n svc 0\n mov %0, x0"
                   : "=r"(result)
                   : "r"(number), "r"(argument)
                   : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
  return result;
#else
  const errno_keeper keep_errno;
  const long result = ::syscall(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
  return result == -1 ? -errno : result;
#endif
}

template <class T>
TENURE_DETAIL_INLINED long kernel_argument(T* pointer) noexcept {
  return reinterpret_cast<long>(pointer);
}
template <class T>
TENURE_DETAIL_INLINED long kernel_argument(T number) noexcept {
  return static_cast<long>(number);
}

template <class... Arguments>
TENURE_DETAIL_INLINED long system_call(long number, Arguments... arguments) noexcept {
  return call_kernel(number, {kernel_argument(arguments)...});
}

/// Has the kernel read the word at `address` as a signal mask, which it does before it rejects the first argument.
inline bool is_readable(std::uintptr_t address) noexcept {
  return address >= 8 && system_call(SYS_rt_sigprocmask, -1, address & ~std::uintptr_t{7}, 0, 8) == -EINVAL;
}

#elif defined(_WIN32)
inline bool is_readable(std::uintptr_t address) noexcept {
  char byte;
  return ReadProcessMemory(GetCurrentProcess(), pointer_to(address), &byte, 1, nullptr) != 0;
}
#else
/// Has the kernel read a path at the start of the page, which only an unreadable page makes a bad address.
inline bool is_readable(std::uintptr_t address) noexcept {
  const errno_keeper keep_errno;
  return address >= 4096 &&
         (faccessat(-1, pointer_to<char>(address & ~std::uintptr_t{4095}), F_OK, 0) == 0 || errno != EFAULT);
}

#endif

TENURE_DETAIL_CLOSE
