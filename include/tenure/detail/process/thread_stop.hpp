// Stops other threads with a signal, without ptrace, so that their registers are on their stacks. Linux only.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <tenure/detail/os/proc_files.hpp>
#include <tenure/detail/os/threads.hpp>

// ThreadSanitizer's sigaction would hold a signal back until the thread next calls the C library.
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);

TENURE_DETAIL_OPEN(detail)

/// glibc fills all but the first 64 bits of an old action's mask with whatever was on the stack. That is saved for
/// good, and a pointer in it would hide a leak.
inline void clear_unused_mask(struct sigaction& old) noexcept {
  std::memset(pointer_to(address_of(&old.sa_mask) + 8), 0, sizeof old.sa_mask - 8);
}

/// Where a stopped thread's state is.
struct stopped_thread {
  std::uintptr_t sp;        // Nothing below it is in use.
  address_range registers;  // Unless they are above `sp`.
};

/// Where the C library makes its system calls. Before glibc 2.34, most of those that wait are in libpthread.
struct c_library {
  address_range libc, libpthread;
  bool contains(std::uintptr_t pc) const noexcept { return libc.contains(pc) || libpthread.contains(pc); }
};

inline std::uintptr_t pc_at_signal(const ucontext_t& context) noexcept {
#ifdef __x86_64__
  return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
#else
  return context.uc_mcontext.pc;
#endif
}

/// In a system call of `libc` only the general registers are in use, and the rest of the signal frame is old stack.
inline stopped_thread state_at_signal(const ucontext_t& context, std::uintptr_t frame, c_library libc) noexcept {
#ifdef __x86_64__
  const auto& registers = context.uc_mcontext.gregs;
  const auto sp = static_cast<std::uintptr_t>(registers[REG_RSP]);
  constexpr unsigned char instruction[] = {0x0f, 0x05};
#else
  const auto& registers = context.uc_mcontext.regs;
  const std::uintptr_t sp = context.uc_mcontext.sp;
  constexpr unsigned char instruction[] = {0x01, 0x00, 0x00, 0xd4};
#endif
  const std::uintptr_t pc = pc_at_signal(context);
  const auto is_call = [&](std::uintptr_t at) {
    return std::memcmp(pointer_to(at), instruction, sizeof instruction) == 0;
  };
  if (!libc.contains(pc) || !(is_call(pc) || is_call(pc - sizeof instruction))) return {frame, {}};
  return {sp, {address_of(&registers), address_of(&registers) + sizeof registers}};
}

/// One at a time in a process. The threads go on when it ends.
class thread_stopper {
 public:
  enum class answer : std::uint8_t { sent, gone, refuses, not_yet };

  thread_stopper(int signal, c_library libc) noexcept : signal_(signal), libc_(libc) {
    shared_.arrivals = nullptr;
    shared_.escaped = 0;
    store_release(shared_.round, ++shared_.rounds);
    struct sigaction ours {};
    struct sigaction before {};
    ours.sa_sigaction = on_signal;
    ours.sa_flags = SA_SIGINFO | SA_RESTART;
    sigfillset(&ours.sa_mask);
    if (__sigaction(signal, nullptr, &before) != 0) return;
    clear_unused_mask(before);
    if (before.sa_sigaction != on_signal) shared_.previous = before;
    installed_ = __sigaction(signal, &ours, nullptr) == 0;
  }
  thread_stopper(const thread_stopper&) = delete;
  thread_stopper& operator=(const thread_stopper&) = delete;

  ~thread_stopper() {
    __atomic_store_n(&shared_.round, 0, __ATOMIC_SEQ_CST);
    wake_all(shared_.round);
    const std::uint64_t deadline = milliseconds_now() + 1000;
    for (unsigned round = 0; __atomic_load_n(&shared_.inside, __ATOMIC_SEQ_CST) != 0 && milliseconds_now() < deadline;)
      back_off(round);
    // While a signal of ours may still arrive, the handler stays, or the program would get it.
    if (load_acquire(shared_.unanswered) != 0) return;
    if (installed_) __sigaction(signal_, &shared_.previous, nullptr);
    if (borrowed_) system_call(SYS_rt_sigaction, glibc_signal, &shared_.of_glibc, 0, 8);
  }

  /// Asks a thread to stop, and to come with `ticket`. With `insists`, one that blocks the signal gets the one that
  /// glibc lets no program block.
  answer ask(int id, std::size_t ticket, bool insists) noexcept {
    int signal = signal_;
    answer now = look_at(id, signal);
    if (now == answer::refuses && insists && borrow_glibc_signal()) now = look_at(id, signal = glibc_signal);
    if (now != answer::sent) return now;
    siginfo_t info{};
    info.si_signo = signal;
    info.si_code = SI_QUEUE;
    info.si_uid = static_cast<uid_t>(ticket);
    info.si_value.sival_ptr = &shared_;
    add_atomically(shared_.unanswered, 1);
    const long result = system_call(SYS_rt_tgsigqueueinfo, process_id(), id, signal, &info);
    if (result == 0) return answer::sent;
    add_atomically(shared_.unanswered, -1);
    return result == -ESRCH ? answer::gone : answer::refuses;
  }

  /// For a thread that was sent the signal and has not come.
  bool has_gone(int id) noexcept {
    if (look_at(id, signal_) != answer::gone) return false;
    add_atomically(shared_.unanswered, -1);
    return true;
  }

  /// Calls `visit(ticket, id, state)` for each thread that has stopped since the last call.
  template <class Visit>
  void take_arrivals(Visit visit) noexcept {
    const arrival* first = escaped() == 0 ? load_acquire(shared_.arrivals) : taken_;
    for (const arrival* each = first; each != taken_; each = each->next)
      visit(each->ticket, each->id, state_at_signal(*each->context, each->frame, libc_));
    taken_ = first;
  }

  /// How many went on before they were told to.
  static unsigned escaped() noexcept { return load_acquire(shared_.escaped); }

 private:
  struct arrival {
    int id;
    std::size_t ticket;
    std::uintptr_t frame;  // The kernel has stored the registers above this.
    const ucontext_t* context;
    const arrival* next;
  };
  struct kernel_action {
    void (*handler)(int, siginfo_t*, void*);
    std::uint64_t flags, restorer, mask;
  };
  static constexpr int glibc_signal = 33;  // SIGSETXID, by which setuid reaches every thread.
  struct shared_state {
    std::uint32_t rounds, round, inside, escaped;
    int unanswered;
    const arrival* arrivals;
    struct sigaction previous;
    kernel_action of_glibc;
  };

  /// sigaction refuses this signal, so the action that it made for the other one is copied.
  bool borrow_glibc_signal() noexcept {
    kernel_action ours{}, before{};
    if (borrowed_ || !installed_ || system_call(SYS_rt_sigaction, signal_, 0, &ours, 8) != 0 ||
        system_call(SYS_rt_sigaction, glibc_signal, 0, &before, 8) != 0 || (before.flags & SA_SIGINFO) == 0) {
      return borrowed_;
    }
    if (before.handler != on_signal) shared_.of_glibc = before;
    return borrowed_ = system_call(SYS_rt_sigaction, glibc_signal, &ours, 0, 8) == 0;
  }

  answer look_at(int id, int signal) noexcept {
    if (!installed_) return answer::refuses;
    if (!read_proc_file(numbered_path("/proc/self/task/", id, "/status").data, text_)) {
      return thread_is_alive(id) ? answer::sent : answer::gone;
    }
    if (std::strstr(text_.begin(), "State:\tZ") != nullptr) return answer::gone;
    const char* mask = std::strstr(text_.begin(), "SigBlk:\t");
    const std::uint64_t blocked = mask != nullptr ? take_number(mask += 8, 16) : 0;
    // glibc blocks its own signal only for a moment, as when a thread starts.
    if ((blocked >> (signal - 1) & 1) != 0)
      return (blocked >> (glibc_signal - 1) & 1) != 0 ? answer::not_yet : answer::refuses;
    // In sigwait the signal looks unblocked, but the program would receive it.
    if (!read_blocked_call(id, text_)) return answer::sent;
    const char* call = text_.begin();
    std::uint64_t awaited = 0;
    if (take_number(call, 10) == SYS_rt_sigtimedwait) {
      const std::uintptr_t local[] = {address_of(&awaited), 8}, remote[] = {take_number(++call, 16), 8};
      if (system_call(SYS_process_vm_readv, id, +local, 1, +remote, 1, 0) != 8) return answer::refuses;
    }
    return (awaited >> (signal - 1) & 1) != 0 ? answer::refuses : answer::sent;
  }

  TENURE_DETAIL_UNTRACED static void on_signal(int signal, siginfo_t* info, void* context) {
    if (info->si_code != SI_QUEUE || info->si_value.sival_ptr != &shared_) return pass_on(signal, info, context);
    __atomic_add_fetch(&shared_.inside, 1, __ATOMIC_SEQ_CST);
    add_atomically(shared_.unanswered, -1);
    if (const std::uint32_t round = __atomic_load_n(&shared_.round, __ATOMIC_SEQ_CST)) {
      arrival here{thread_id(), info->si_uid, address_of(__builtin_frame_address(0)),
                   static_cast<const ucontext_t*>(context), nullptr};
      do {
        here.next = load_acquire(shared_.arrivals);
      } while (!replace_if(shared_.arrivals, here.next, &here));
      // This thread may hold a lock of ThreadSanitizer's that the scan comes to need, so there it waits only so long.
      constexpr unsigned most_seconds = 10;
      for (unsigned waits = 0; load_acquire(shared_.round) == round; ++waits) {
        if (waits == most_seconds && sanitizer::checks_races()) {
          add_atomically(shared_.escaped, 1);
          break;
        }
        wait_while(shared_.round, round);
      }
    }
    __atomic_sub_fetch(&shared_.inside, 1, __ATOMIC_SEQ_CST);
  }

  TENURE_DETAIL_UNTRACED static void pass_on(int signal, siginfo_t* info, void* context) {
    if (signal == glibc_signal) return shared_.of_glibc.handler(signal, info, context);
    const struct sigaction& previous = shared_.previous;
    if (previous.sa_handler == SIG_IGN) return;
    if (previous.sa_handler == SIG_DFL) {
      if (signal == SIGURG || signal == SIGWINCH || signal == SIGCHLD || signal == SIGCONT) return;
      __sigaction(signal, &previous, nullptr);
      raise(signal);
    } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
      previous.sa_sigaction(signal, info, context);
    } else {
      previous.sa_handler(signal);
    }
  }

  TENURE_DETAIL_PER_MODULE static inline shared_state shared_{};
  int signal_;
  c_library libc_;
  bool installed_ = false, borrowed_ = false;
  const arrival* taken_ = nullptr;
  page_vector<char> text_;
};

TENURE_DETAIL_CLOSE
