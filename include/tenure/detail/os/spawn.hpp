// Runs other programs so that the host cannot tell: it gets no SIGCHLD, and its wait() finds no strange child.
#pragma once

#include <tenure/detail/os/files.hpp>

#ifdef __linux__
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#endif

TENURE_DETAIL_OPEN(detail)

namespace host {

constexpr std::size_t most_commands = 8;

struct command {
  std::string arguments;  // The program's path and its arguments, each followed by a null.
  std::string output;
};

enum class run_result : std::uint8_t { finished, timed_out, not_started };

#ifdef __linux__

/// The first executable file with this name in an absolute folder of PATH, or nothing.
inline std::string find_program(std::string_view name) {
  if (contains(name, "/")) return located_path(join({name}).c_str()).allows(X_OK) ? join({name}) : "";
  const char* path = variable("PATH");
  for (std::string_view folders = path != nullptr ? path : "/usr/bin:/bin"; !folders.empty();) {
    std::string candidate = join({take_until(folders, ':'), "/", name});
    if (is_absolute(candidate) && candidate.size() > name.size() + 1 && located_path(candidate.c_str()).allows(X_OK)) {
      return candidate;
    }
  }
  return {};
}

namespace spawn {

// The children share the host's memory until they exec, so they make only raw system calls, on stacks of their own.
#define TENURE_DETAIL_IN_CHILD __attribute__((no_sanitize("address", "thread", "undefined"))) inline

constexpr std::size_t stack_size = 128 * 1024;

struct plan {
  const char* const* arguments[most_commands];
  long outputs[most_commands];
  const char* const* environment;
  std::size_t count, current;
  unsigned timeout_ms;
  char* stacks;
  long root;  // After chroot the programs start in the old one, and get paths from there.
  bool late;
};

TENURE_DETAIL_IN_CHILD int become_program(void* argument) {
  const plan& work = *static_cast<const plan*>(argument);
  if (work.root >= 0) syscall(SYS_fchdir, work.root);
  if (work.outputs[work.current] != 1) syscall(SYS_dup3, work.outputs[work.current], 1L, 0L);
  syscall(SYS_fcntl, 1L, long{F_SETFD}, 0L);
  syscall(SYS_close, 0L);
  syscall(SYS_close, 2L);
  for (int i = 0; i < 2; ++i) syscall(SYS_openat, long{AT_FDCWD}, "/dev/null", long{O_RDWR});
#ifdef SYS_close_range
  syscall(SYS_close_range, 3L, long{0x7fffffff}, 0L);
#endif
  const std::uint64_t no_signals = 0;
  syscall(SYS_rt_sigprocmask, long{SIG_SETMASK}, &no_signals, nullptr, sizeof no_signals);
  syscall(SYS_execve, work.arguments[work.current][0], work.arguments[work.current], work.environment);
  return 127;
}

/// A child that execs signals its parent when it ends, whatever clone was told. This one never execs, and stands
/// between the host and the programs.
TENURE_DETAIL_IN_CHILD int supervise(void* argument) {
  plan& work = *static_cast<plan*>(argument);
  const std::uint64_t default_action[4] = {0, 0, 0, 0};
  for (long number = 1; number <= 64; ++number) syscall(SYS_rt_sigaction, number, default_action, nullptr, 8L);
  long running[most_commands];
  for (work.current = 0; work.current < work.count; ++work.current) {
    running[work.current] = start_sharing_memory(become_program, work.stacks + stack_size, SIGCHLD, &work);
  }
  const itimerval limit = {{0, 0}, {work.timeout_ms / 1000, work.timeout_ms % 1000 * 1000}};
  syscall(SYS_setitimer, long{ITIMER_REAL}, &limit, nullptr);
  const std::uint64_t awaited = 1U << (SIGCHLD - 1) | 1U << (SIGALRM - 1);
  for (std::size_t i = 0; i < work.count; ++i) {
    while (running[i] > 0 && syscall(SYS_wait4, running[i], nullptr, long{WNOHANG}, nullptr) == 0) {
      if (work.late) {
        syscall(SYS_kill, running[i], long{SIGKILL});
        syscall(SYS_wait4, running[i], nullptr, 0L, nullptr);
        break;
      }
      work.late = syscall(SYS_rt_sigtimedwait, &awaited, nullptr, nullptr, sizeof awaited) == SIGALRM;
    }
  }
  // Valgrind makes this process a copy, and on any end that it sees coming it would flush the host's streams and report
  // the host's leaks a second time.
  siginfo_t queued = {};
  queued.si_code = SI_QUEUE;
  syscall(SYS_rt_sigqueueinfo, syscall(SYS_getpid), long{SIGKILL}, &queued);
  return 0;
}

#undef TENURE_DETAIL_IN_CHILD

inline run_result carry_out(plan& work) {
  const signals_held_back no_handlers(all_but_default_stops());
  char* const top = work.stacks + 2 * stack_size;
  long child = start_sharing_memory(supervise, top, 0, &work);
  if (child < 0 && errno == EINVAL) child = start_sharing_memory(supervise, top, SIGCHLD, &work);  // qemu-user
  if (child > 0) syscall(SYS_wait4, child, nullptr, long{__WALL}, nullptr);
  if (child < 0) return run_result::not_started;
  return work.late ? run_result::timed_out : run_result::finished;
}

}  // namespace spawn

/// Runs up to `most_commands` at once, with no shell, and keeps what each wrote before it ended or was killed.
/// Output goes to files in memory, so there is no pipe to fill or break.
inline run_result run_together(command* commands, std::size_t count, unsigned timeout_ms) {
  page_vector<const char*> words;
  std::size_t first_word[most_commands] = {};
  for (std::size_t i = 0; i < count; ++i) {
    first_word[i] = words.size();
    for (std::string_view rest = commands[i].arguments; !rest.empty();) words.push_back(take_until(rest, '\0').data());
    words.push_back(nullptr);
  }
  // Only these are passed on: others preload code, change the output or make a symbolizer use the network.
  const std::size_t first_variable = words.size();
  for (char** entry = environ; entry != nullptr && *entry != nullptr && variable("PATH") != nullptr; ++entry) {
    if (starts_with_one_of(*entry, "PATH= LD_LIBRARY_PATH= HOME=")) words.push_back(*entry);
  }
  words.push_back(nullptr);

  if (words.failed()) return run_result::not_started;
  std::string stacks(2 * spawn::stack_size + 16, '\0');
  spawn::plan work = {};
  work.stacks = &stacks[16 - reinterpret_cast<std::uintptr_t>(stacks.data()) % 16];
  work.environment = &words[first_variable];
  work.timeout_ms = timeout_ms;
  work.root = old_root_descriptor();
  for (; work.count < count; ++work.count) {
    work.arguments[work.count] = &words[first_word[work.count]];
    work.outputs[work.count] = memfd_create("tenure", MFD_CLOEXEC);
    if (work.outputs[work.count] < 0) break;
  }
  const run_result result = work.count == count ? spawn::carry_out(work) : run_result::not_started;
  for (std::size_t i = 0; i < work.count; ++i) {
    const file output(static_cast<int>(work.outputs[i]));
    commands[i].output = output.read(0, output.size() < 1U << 28 ? output.size() : 1U << 28);
  }
  return result;
}

#else

inline std::string find_program(std::string_view /*name*/) { return {}; }
inline run_result run_together(command* /*commands*/, std::size_t /*count*/, unsigned /*timeout_ms*/) {
  return run_result::not_started;
}

#endif

}  // namespace host
TENURE_DETAIL_CLOSE
