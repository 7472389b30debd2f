// Waiting, a lock that needs no initialisation, and keeping a thread from being interrupted.
#pragma once

#ifdef _WIN32
#include <tenure/detail/os/threads_windows.hpp>
#else
#include <tenure/detail/os/threads_posix.hpp>
#endif

TENURE_DETAIL_OPEN(detail)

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

/// Waits while `word` is `value`, though not for long. Unlike back_off, it costs nothing however many threads wait.
TENURE_DETAIL_INLINED void wait_while([[maybe_unused]] const std::uint32_t& word,
                                      [[maybe_unused]] std::uint32_t value) noexcept {
#if defined(__linux__) && defined(__LP64__)
  const timespec most{1, 0};
  if (system_call(SYS_futex, &word, 128 /* FUTEX_WAIT_PRIVATE */, value, &most) != -EPERM) return;
#endif
  sleep_microseconds(100);
}

inline void wake_all([[maybe_unused]] const std::uint32_t& word) noexcept {
#if defined(__linux__) && defined(__LP64__)
  system_call(SYS_futex, &word, 129 /* FUTEX_WAKE_PRIVATE */, INT32_MAX);
#endif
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
  signals_blocked() noexcept { block_signals(before_); }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { restore_signals(before_); }

  /// Takes `lock`. Signals are let through while it waits, so that whoever holds the lock can stop this thread.
  void take(spin_lock& lock) noexcept {
    for (unsigned round = 0; !lock.try_lock();) {
      restore_signals(before_);
      back_off(round);
      block_signals(before_);
    }
  }

 private:
  signal_mask before_{};
};

/// Keeps pthread_cancel from acting in the system calls that a report makes.
class cancellation_deferred {
 public:
  cancellation_deferred() noexcept = default;
  cancellation_deferred(const cancellation_deferred&) = delete;
  cancellation_deferred& operator=(const cancellation_deferred&) = delete;
  ~cancellation_deferred() { restore_cancellation(before_); }

 private:
  int before_ = defer_cancellation();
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

TENURE_DETAIL_CLOSE
