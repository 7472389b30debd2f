// Threads as the system sees them.
#pragma once

#include <csignal>
#include <cstring>
#include <ctime>
#include <tenure/detail/os/old_root.hpp>

#ifdef __linux__
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#elif defined(__FreeBSD__)
#include <pthread_np.h>
#endif

TENURE_DETAIL_OPEN(detail)

/// Differs between live threads, and survives fork.
inline std::uintptr_t thread_key() noexcept {
  const pthread_t self = pthread_self();  // A pointer or a number.
  std::uintptr_t key = 0;
  std::memcpy(&key, &self, sizeof key);
  return key;
}
inline void yield_thread() noexcept { sched_yield(); }
inline void on_fork_in_child(void (*handler)()) noexcept { pthread_atfork(nullptr, nullptr, handler); }

inline std::uint64_t milliseconds_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1000 + static_cast<std::uint64_t>(now.tv_nsec) / 1000000;
}

TENURE_DETAIL_UNTRACED inline void sleep_microseconds(long time) noexcept {
  const timespec span{time / 1000000, time % 1000000 * 1000};
#if defined(__linux__) && defined(__LP64__)
  system_call(SYS_nanosleep, &span, 0);  // nanosleep itself is a cancellation point.
#else
  nanosleep(&span, nullptr);
#endif
}

inline int process_id() noexcept { return getpid(); }

using signal_mask = sigset_t;
inline void block_signals(signal_mask& before) noexcept {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
}
inline void restore_signals(const signal_mask& before) noexcept { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

inline int defer_cancellation() noexcept {
  int before = PTHREAD_CANCEL_ENABLE;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
  return before;
}
inline void restore_cancellation(int before) noexcept { pthread_setcancelstate(before, &before); }

#ifdef __linux__

TENURE_DETAIL_UNTRACED inline int thread_id() noexcept { return static_cast<int>(system_call(SYS_gettid)); }
inline bool thread_is_alive(int id) noexcept { return system_call(SYS_tgkill, process_id(), id, 0) != -ESRCH; }

/// Also true without /proc.
inline bool is_only_thread() noexcept {
  const errno_keeper keep_errno;
  struct stat folder {};
  return !located_path("/proc/self/task").status(folder) ||
         folder.st_nlink <= 3;  // Two links, and one for each thread.
}

/// Makes what other threads have stored visible here, so that they need no fence of their own.
inline void flush_other_threads() noexcept {
  constexpr int barrier = 1 << 3, enrol = 1 << 4;  // MEMBARRIER_CMD_PRIVATE_EXPEDITED and its registration.
  if (system_call(SYS_membarrier, barrier, 0, 0) == 0) return;
  if (system_call(SYS_membarrier, enrol, 0, 0) == 0 && system_call(SYS_membarrier, barrier, 0, 0) == 0) return;
  sleep_microseconds(2000);  // Store buffers drain in far less.
}

#else
#ifdef __APPLE__
inline int thread_id() noexcept { return static_cast<int>(pthread_mach_thread_np(pthread_self())); }
#else
inline int thread_id() noexcept { return pthread_getthreadid_np(); }
#endif
inline bool thread_is_alive(int) noexcept { return true; }
inline void flush_other_threads() noexcept { sleep_microseconds(2000); }
#endif

/// The calling thread's own stack, even while it runs on a fibre; empty if unknown. May allocate.
inline address_range thread_stack() noexcept {
#ifdef __APPLE__
  const std::uintptr_t top = address_of(pthread_get_stackaddr_np(pthread_self()));
  return {top - pthread_get_stacksize_np(pthread_self()), top};
#else
  pthread_attr_t attributes;
#ifdef __linux__
  // For the main thread, pthread_getattr_np would read /proc. The program's name is the last thing on that stack.
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const std::uintptr_t most = std::uintptr_t{1} << 30, top = getauxval(AT_EXECFN) & ~(sizeof(void*) - 1);
  const address_range first{top - (limit.rlim_cur < most ? static_cast<std::uintptr_t>(limit.rlim_cur) : most), top};
  if (thread_id() == process_id() && first.contains(address_of(__builtin_frame_address(0)))) return first;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
#else
  if (pthread_attr_init(&attributes) != 0) return {};
  pthread_attr_get_np(pthread_self(), &attributes);
#endif
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {address_of(low), address_of(low) + size};
#endif
}

TENURE_DETAIL_CLOSE
