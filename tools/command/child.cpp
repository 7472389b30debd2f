#include "child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

// The other end of a pipe must see it close when the child closes it.
void let_go_of_streams(const std::set<int>& kept) {
  constexpr int usual_limit = 1024;
  for (int each = STDERR_FILENO + 1; each < usual_limit; ++each) {
    if (kept.count(each) == 0) close(each);
  }
  const open_file nothing(open("/dev/null", O_RDWR));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    if (nothing.get() > STDERR_FILENO && kept.count(stream) == 0) dup2(nothing.get(), stream);
  }
}

}  // namespace

ended_child run_child(const std::function<void()>& body, const std::set<int>& kept) {
  sigset_t awaited, before;
  sigfillset(&awaited);
  // These stop the whole job, and the shell has to see this process stop.
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const auto on_child_end = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  ended_child child{fork(), 0};
  if (child.pid < 0) throw failure(with_cause("cannot start a process"), cannot_trace);
  if (child.pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on.
    if (getppid() != parent) _exit(cannot_trace);
    std::signal(SIGCHLD, on_child_end);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    body();
  }
  let_go_of_streams(kept);
  while (waitpid(child.pid, &child.status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    // The terminal signals the whole job, and so may the child: it has had those already.
    const bool from_terminal = signal.si_code == SI_KERNEL &&
                               (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT || signal.si_signo == SIGWINCH);
    if (!from_terminal && !(signal.si_code == SI_USER && signal.si_pid == child.pid)) kill(child.pid, signal.si_signo);
  }
  // What was meant for the child must not keep the page from being written.
  const timespec no_time{};
  while (sigtimedwait(&awaited, nullptr, &no_time) > 0) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return child;
}

int end_like(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const int number = WTERMSIG(status);
  prctl(PR_SET_DUMPABLE, 0);  // The child's core is the one that matters.
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  return 128 + number;
}

}  // namespace tenure::tool
