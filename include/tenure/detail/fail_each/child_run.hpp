// Runs work in a forked child that may crash or hang, and tells where it did.
#pragma once

#include <unwind.h>

#include <cstdio>
#include <tenure/detail/os/pages.hpp>
#include <tenure/detail/os/threads.hpp>

#ifndef _WIN32
#include <sys/resource.h>
#include <sys/wait.h>
#endif
#ifdef __linux__
#include <sys/prctl.h>
#endif

TENURE_DETAIL_OPEN(detail)

/// Return addresses, innermost first, from where a child was when it died.
struct last_position {
  std::size_t size;
  std::uintptr_t calls[64];
};

struct child_end {
  enum class way : std::uint8_t { not_started, exited, signalled, hung, unknown };
  way how;
  int number;  // The error, the status or the signal.
};

#ifdef _WIN32

inline const char* strsignal(int /*number*/) noexcept { return ""; }

template <class Work>
child_end run_in_child(last_position& /*position*/, std::uint64_t /*timeout_ms*/, Work /*work*/) {
  return {child_end::way::not_started, ENOSYS};
}

#else

TENURE_DETAIL_PER_MODULE inline last_position* position_of_child = nullptr;

TENURE_DETAIL_PER_MODULE inline void note_position_and_die(int number) {
  const auto step = [](_Unwind_Context* context, void* argument) -> _Unwind_Reason_Code {
    last_position& position = *static_cast<last_position*>(argument);
    int interrupted = 0;
    const std::uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
    // The handler's own frames come first. The interrupted one is at its instruction, not after it.
    if (pc != 0 && (interrupted != 0 || position.size != 0)) position.calls[position.size++] = pc + (interrupted != 0);
    return position.size < std::size(position.calls) ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  last_position* position = exchange_atomically(position_of_child, nullptr);
  if (position != nullptr && can_unwind()) _Unwind_Backtrace(step, position);
  raise(number);
}

/// Replaces the handlers of a test framework, which would report the crash as its own.
TENURE_DETAIL_PER_MODULE inline void prepare_child(last_position& position) noexcept {
  constexpr std::size_t stack_size = std::size_t{256} << 10;
  position_of_child = &position;
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  stack_t spare{};
  spare.ss_sp = map_pages(spare.ss_size = stack_size);
  if (spare.ss_sp != nullptr) sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_handler = note_position_and_die;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK | SA_NODEFER);
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) sigaction(number, &action, nullptr);
}

/// False if the child is still running after `timeout_ms`.
inline bool wait_for_child(pid_t child, std::uint64_t timeout_ms, child_end& end) noexcept {
  const std::uint64_t began = milliseconds_now();
  for (;;) {
    int status = 0;
    const pid_t found = waitpid(child, &status, WNOHANG);
    if (found < 0 && errno != EINTR) {  // The program reaps children.
      end = {child_end::way::unknown, 0};
      return true;
    }
    if (found == child) {
      end = WIFSIGNALED(status) ? child_end{child_end::way::signalled, WTERMSIG(status)}
                                : child_end{child_end::way::exited, WEXITSTATUS(status)};
      return true;
    }
    const std::uint64_t waited = milliseconds_now() - began;
    if (waited >= timeout_ms) return false;
    sleep_microseconds(waited < 20 ? 100 : 2000);
  }
}

/// `position` must be in shared pages. The child runs no exit handler unless the work calls exit.
template <class Work>
child_end run_in_child(last_position& position, std::uint64_t timeout_ms, Work work) {
  constexpr std::uint64_t time_to_die = 2000;  // ms
  const errno_keeper keep_errno;
  const cancellation_deferred no_cancellation;
  position.size = 0;
  std::fflush(nullptr);  // Or each child would write what is buffered again.
  const pid_t child = fork();
  if (child < 0) return {child_end::way::not_started, errno};
  if (child == 0) {
    prepare_child(position);
    [&]() noexcept { work(); }();  // An exception must not take the child back into its parent's code.
    std::fflush(nullptr);
    _exit(0);
  }
  child_end end{};
  if (wait_for_child(child, timeout_ms, end)) return end;
  kill(child, SIGABRT);
  if (!wait_for_child(child, time_to_die, end)) {
    kill(child, SIGKILL);
    wait_for_child(child, time_to_die, end);
  }
  return {child_end::way::hung, 0};
}

#endif

TENURE_DETAIL_CLOSE
