// Threads as the system sees them, waiting, and a lock that needs no initialisation.
#pragma once

#include <csignal>
#include <ctime>
#include <tenure/detail/os/system.hpp>

#ifdef __linux__
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#endif

namespace tenure::detail {

#ifdef _WIN32

inline int process_id() noexcept { return static_cast<int>(GetCurrentProcessId()); }
inline int thread_id() noexcept { return static_cast<int>(GetCurrentThreadId()); }
inline std::uintptr_t thread_key() noexcept { return GetCurrentThreadId(); }
inline void yield_thread() noexcept { SwitchToThread(); }
inline void sleep_microseconds(long time) noexcept { Sleep(static_cast<DWORD>(time / 1000 + 1)); }
inline std::uint64_t milliseconds_now() noexcept { return GetTickCount64(); }
inline void flush_other_threads() noexcept { FlushProcessWriteBuffers(); }
inline void on_fork_in_child(void (*)()) noexcept {}

inline bool thread_is_alive(int id) noexcept {
  HANDLE thread = OpenThread(SYNCHRONIZE, FALSE, static_cast<DWORD>(id));
  if (thread == nullptr) return false;
  const bool alive = WaitForSingleObject(thread, 0) == WAIT_TIMEOUT;
  CloseHandle(thread);
  return alive;
}

inline address_range thread_stack() noexcept {
  MEMORY_BASIC_INFORMATION region{};
  if (VirtualQuery(&region, &region, sizeof region) == 0) return {};
  return {address_of(region.AllocationBase), address_of(region.BaseAddress) + region.RegionSize};
}

#else

/// Differs between live threads, and survives fork.
inline std::uintptr_t thread_key() noexcept { return (std::uintptr_t)pthread_self(); }  // NOLINT: pointer or number.
inline void yield_thread() noexcept { sched_yield(); }
inline void on_fork_in_child(void (*handler)()) noexcept { pthread_atfork(nullptr, nullptr, handler); }

inline std::uint64_t milliseconds_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1000 + static_cast<std::uint64_t>(now.tv_nsec) / 1000000;
}

inline void sleep_microseconds(long time) noexcept {
  const timespec span{time / 1000000, time % 1000000 * 1000};
#ifdef SYS_nanosleep
  system_call(SYS_nanosleep, &span, 0);  // nanosleep itself is a cancellation point.
#else
  nanosleep(&span, nullptr);
#endif
}

inline int process_id() noexcept { return getpid(); }

#ifdef __linux__

inline int thread_id() noexcept { return static_cast<int>(system_call(SYS_gettid)); }
inline bool thread_is_alive(int id) noexcept { return system_call(SYS_tgkill, process_id(), id, 0) != -ESRCH; }

/// Also true without /proc.
inline bool is_only_thread() noexcept {
  const errno_keeper keep_errno;
  struct stat folder {};
  return stat("/proc/self/task", &folder) != 0 || folder.st_nlink <= 3;  // Two links, and one for each thread.
}

/// Makes what other threads have stored visible here, so that they need no fence of their own.
inline void flush_other_threads() noexcept {
  constexpr int barrier = 1 << 3, enrol = 1 << 4;  // MEMBARRIER_CMD_PRIVATE_EXPEDITED and its registration.
  if (system_call(SYS_membarrier, barrier, 0, 0) == 0) return;
  if (system_call(SYS_membarrier, enrol, 0, 0) == 0 && system_call(SYS_membarrier, barrier, 0, 0) == 0) return;
  sleep_microseconds(2000);  // Store buffers drain in far less.
}

/// The calling thread's own stack, even while it runs on a fibre; empty if unknown. May allocate.
inline address_range thread_stack() noexcept {
  // For the main thread, pthread_getattr_np would read /proc. The program's name is the last thing on that stack.
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const std::uintptr_t most = std::uintptr_t{1} << 30, top = getauxval(AT_EXECFN) & ~(sizeof(void*) - 1);
  const address_range first{top - (limit.rlim_cur < most ? static_cast<std::uintptr_t>(limit.rlim_cur) : most), top};
  if (thread_id() == process_id() && first.contains(address_of(__builtin_frame_address(0)))) return first;

  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {address_of(low), address_of(low) + size};
}

#else

inline int thread_id() noexcept { return static_cast<int>(thread_key() >> 12) | 1; }
inline bool thread_is_alive(int) noexcept { return true; }
inline void flush_other_threads() noexcept { sleep_microseconds(2000); }
inline address_range thread_stack() noexcept { return {}; }

#endif
#endif

/// Asks for these pages to be zero in a forked child, however it was made. Old kernels and emulators ignore it.
inline void wipe_on_fork([[maybe_unused]] void* pages, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef MADV_WIPEONFORK
  system_call(SYS_madvise, pages, bytes, MADV_WIPEONFORK);
#endif
}

/// One round of waiting for another thread. Later rounds sleep, so that a thread of lower priority can run.
inline void back_off(unsigned& round) noexcept {
  if (++round > 64 + 16) {
    sleep_microseconds(100);
  } else if (round > 64) {
    yield_thread();
  }
}

/// Unlocked when zero.
class spin_lock {
 public:
  TENURE_DETAIL_INLINED void lock() noexcept {
    for (unsigned round = 0; exchange_atomically(held_, true);) {
      while (load_relaxed(held_)) back_off(round);
    }
  }
  bool try_lock() noexcept { return !load_relaxed(held_) && !exchange_atomically(held_, true); }
  TENURE_DETAIL_INLINED void unlock() noexcept { store_release(held_, false); }

  /// In a forked child, takes the lock from a thread that no longer exists. True if one held it.
  bool break_open() noexcept { return load_relaxed(held_) && exchange_atomically(held_, false); }

 private:
  bool held_;
};

/// Keeps signal handlers from running on this thread.
class signals_blocked {
 public:
  signals_blocked() noexcept { impose(); }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { lift(); }

  /// Takes `lock`. Signals are let through while it waits, so that whoever holds the lock can stop this thread.
  void take(spin_lock& lock) noexcept {
    for (unsigned round = 0; !lock.try_lock();) {
      lift();
      back_off(round);
      impose();
    }
  }

 private:
#ifdef _WIN32
  void impose() noexcept {}
  void lift() noexcept {}
#else
  void impose() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  void lift() noexcept { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  sigset_t before_{};
#endif
};

/// Keeps pthread_cancel from acting in the system calls that a report makes.
class cancellation_deferred {
 public:
  cancellation_deferred(const cancellation_deferred&) = delete;
  cancellation_deferred& operator=(const cancellation_deferred&) = delete;
#ifdef _WIN32
  cancellation_deferred() noexcept {}  // NOLINT(modernize-use-equals-default): or a variable of it counts as unused.
#else
  cancellation_deferred() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~cancellation_deferred() { pthread_setcancelstate(before_, &before_); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
#endif
};

class locked {
 public:
  TENURE_DETAIL_INLINED explicit locked(spin_lock& lock) noexcept : lock_(lock) { lock_.lock(); }
  locked(spin_lock& lock, signals_blocked& blocked) noexcept : lock_(lock) { blocked.take(lock); }
  locked(const locked&) = delete;
  locked& operator=(const locked&) = delete;
  TENURE_DETAIL_INLINED ~locked() { lock_.unlock(); }

 private:
  spin_lock& lock_;
};

}  // namespace tenure::detail
