// A signal that only asks for work, and the thread that waits for it. For whole-process tracking, so Linux only.
#pragma once

#include <semaphore.h>

#include <csignal>
#include <tenure/detail/registry/program_threads.hpp>

TENURE_DETAIL_OPEN(detail)

class request_signal {
 public:
  /// Takes the signal. Returns 0 or the error number.
  int take(int number) noexcept {
    number_ = number;
    sem_init(&waiting_, 0, 0);
    const int error = stay_first();
    may_go_back_ = false;
    return error;
  }

  /// `tenure run` starts a program with the signal blocked, since until now it would have been fatal.
  void let_in() const noexcept { change_mask(SIG_UNBLOCK); }

  /// The program has asked about a signal's action, and if it `has_set` one may have put back the one that it found.
  void after_call(int number, bool has_set) noexcept {
    if (number != number_ || !is_answered_here() || !begin_change()) return;
    const unsigned before = generation_;
    const bool may_go_back = std::exchange(may_go_back_, false);
    if (has_set) go_in_front();
    if (has_set && generation_ == before && may_go_back) store_release(generation_, before - 1);
    store_release(changing_thread_, 0);
  }

  /// False in a child that has no thread for it, such as one of vfork.
  bool is_answered_here() const noexcept { return load_acquire(process_) == process_id(); }
  void stop_answering() noexcept { store_release(process_, 0); }

  /// Has the thread end, and leaves the requests that come meanwhile for the next.
  void end_thread() noexcept {
    stop_answering();
    sem_post(&waiting_);
  }

  /// Asks another process of the run, whose own handler does not hear of it. One that stands `for_the_run` names its
  /// report as the first process would.
  bool pass_on(int process, bool for_the_run) const noexcept {
    sigval mark{};
    mark.sival_int = passed_on + (for_the_run ? 1 : 0);
    return sigqueue(process, number_, mark) == 0;
  }

  /// Whether the latest request was such a one.
  bool is_for_the_run() const noexcept { return load_acquire(for_the_run_); }

  /// For a forked child.
  void forget_requests() noexcept {
    while (sem_trywait(&waiting_) == 0) {
    }
    store_release(open_requests_, 0);
    store_release(changing_thread_, 0);
  }

  /// Returns 0 or the error number.
  int start_thread(void* (*body)(void*)) noexcept {
    store_release(process_, process_id());
    const int error = start_own_thread(body, nullptr);
    if (error != 0) stop_answering();
    return error;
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
    change_mask(SIG_UNBLOCK);
    const bool asked = sem_timedwait(&waiting_, &until) == 0;
    change_mask(SIG_BLOCK);
    return asked && has_open_request();
  }

  void answered() noexcept { add_atomically(open_requests_, -1); }
  bool has_open_request() const noexcept { return load_acquire(open_requests_) > 0; }

  TENURE_DETAIL_PER_MODULE static request_signal one;

 private:
  static constexpr int passed_on = 0x74656e00;

  void change_mask(int how) const noexcept {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number_);
    pthread_sigmask(how, &own, nullptr);
  }

  static void handle(int number, siginfo_t* details, void* context) {
    request_signal& self = one;
    const int thread = thread_id();
    if (load_acquire(self.forwarding_thread_) == thread) return;  // The program's handler calls the one that it found.
    const int mark = details != nullptr && details->si_code == SI_QUEUE ? details->si_value.sival_int : 0;
    {
      const errno_keeper keep_errno;
      store_release(self.for_the_run_, mark == passed_on + 1);
      add_atomically(self.open_requests_, 1);
      sem_post(&self.waiting_);
    }
    const struct sigaction& theirs = self.programs_[load_acquire(self.generation_) % 2];
    if (theirs.sa_handler == SIG_DFL || theirs.sa_handler == SIG_IGN || (mark & ~1) == passed_on) return;
    store_release(self.forwarding_thread_, thread);
    if ((theirs.sa_flags & SA_SIGINFO) != 0) {
      theirs.sa_sigaction(number, details, context);
    } else {
      theirs.sa_handler(number);
    }
    store_release(self.forwarding_thread_, 0);
  }

  /// False if this thread is changing the action already, and so has come back through a hook.
  bool begin_change() noexcept {
    const int thread = thread_id();
    for (unsigned round = 0; !replace_if(changing_thread_, 0, thread); back_off(round)) {
      if (load_acquire(changing_thread_) == thread) return false;
    }
    return true;
  }

  int stay_first() noexcept {
    if (!begin_change()) return 0;
    const int error = go_in_front();
    store_release(changing_thread_, 0);
    return error;
  }

  /// Of whatever the program has installed, keeping its mask and its choice of stack and of restarting.
  int go_in_front() noexcept {
    struct sigaction found = {};
    if (sigaction(number_, nullptr, &found) != 0) return errno;
    if (found.sa_sigaction == handle && (found.sa_flags & SA_SIGINFO) != 0) return 0;
    if (found.sa_sigaction != handle) {
      programs_[(generation_ + 1) % 2] = found;
      store_release(generation_, generation_ + 1);
      may_go_back_ = true;
    }
    const bool has_handler = found.sa_handler != SIG_DFL && found.sa_handler != SIG_IGN;
    found.sa_flags = SA_SIGINFO | (has_handler ? found.sa_flags & (SA_RESTART | SA_ONSTACK) : SA_RESTART | SA_ONSTACK);
    found.sa_sigaction = handle;
    return sigaction(number_, &found, nullptr) == 0 ? 0 : errno;
  }

  int number_, process_, open_requests_, forwarding_thread_, changing_thread_;
  bool for_the_run_;
  bool may_go_back_;  // The program's last call replaced its action.
  unsigned generation_;
  struct sigaction programs_[2];  // One is filled in while a handler may read the other.
  sem_t waiting_;
};

inline request_signal request_signal::one{};

TENURE_DETAIL_CLOSE
