// A signal that only asks for work, and the thread that waits for it. For whole-process tracking, so Linux only.
#pragma once

#include <semaphore.h>

#include <csignal>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

class request_signal {
 public:
  /// Takes the signal. Returns 0 or the error number.
  int take(int number) noexcept {
    number_ = number;
    sem_init(&waiting_, 0, 0);
    return stay_first();
  }

  /// Starts a thread that no other signal is delivered to, with no request waiting. Returns 0 or the error number.
  int start_thread(void* (*body)(void*)) noexcept {
    while (sem_trywait(&waiting_) == 0) {
    }
    store_release(open_requests_, 0);
    const signals_blocked inherited;
    pthread_t thread;
    const int error = pthread_create(&thread, nullptr, body, nullptr);
    if (error != 0) return error;
    pthread_setname_np(thread, "tenure-report");
    return pthread_detach(thread);
  }

  /// On the thread: true for each signal, and false if none comes for a moment. It lets the signal in meanwhile, for a
  /// program that blocks it everywhere else.
  bool wait() noexcept {
    constexpr long moment = 100000000, second = 1000000000;  // ns
    store_release(forwarding_thread_, 0);                    // The program's handler may have left by longjmp.
    stay_first();
    timespec until{};
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + moment) / second;
    until.tv_nsec = (until.tv_nsec + moment) % second;
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number_);
    pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
    const bool asked = sem_timedwait(&waiting_, &until) == 0;
    pthread_sigmask(SIG_BLOCK, &own, nullptr);
    return asked;
  }

  void answered() noexcept { add_atomically(open_requests_, -1); }
  bool has_open_request() const noexcept { return load_acquire(open_requests_) > 0; }

  TENURE_DETAIL_PER_MODULE static request_signal one;

 private:
  static void handle(int number, siginfo_t* details, void* context) {
    request_signal& self = one;
    const int thread = thread_id();
    if (load_acquire(self.forwarding_thread_) == thread) return;  // The program's handler calls the one that it found.
    {
      const errno_keeper keep_errno;
      add_atomically(self.open_requests_, 1);
      sem_post(&self.waiting_);
    }
    const struct sigaction& theirs = self.programs_[load_acquire(self.generation_) % 2];
    if (theirs.sa_handler == SIG_DFL || theirs.sa_handler == SIG_IGN) return;
    store_release(self.forwarding_thread_, thread);
    if ((theirs.sa_flags & SA_SIGINFO) != 0) {
      theirs.sa_sigaction(number, details, context);
    } else {
      theirs.sa_handler(number);
    }
    store_release(self.forwarding_thread_, 0);
  }

  /// Goes in front of whatever the program has installed, keeping its mask and its choice of stack and of restarting.
  int stay_first() noexcept {
    struct sigaction found = {};
    if (sigaction(number_, nullptr, &found) != 0) return errno;
    if (found.sa_sigaction == handle) return 0;
    programs_[(generation_ + 1) % 2] = found;
    store_release(generation_, generation_ + 1);
    const bool has_handler = found.sa_handler != SIG_DFL && found.sa_handler != SIG_IGN;
    found.sa_flags = SA_SIGINFO | (has_handler ? found.sa_flags & (SA_RESTART | SA_ONSTACK) : SA_RESTART | SA_ONSTACK);
    found.sa_sigaction = handle;
    return sigaction(number_, &found, nullptr) == 0 ? 0 : errno;
  }

  int number_, open_requests_, forwarding_thread_;
  unsigned generation_;
  struct sigaction programs_[2];  // One is filled in while a handler may read the other.
  sem_t waiting_;
};

inline request_signal request_signal::one{};

TENURE_DETAIL_CLOSE
