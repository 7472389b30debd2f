#include "rerun_allowance.hpp"

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include "../command/failure.hpp"

namespace tenure::tool::explaining {
namespace {

constexpr unsigned most_runs = 24;

volatile std::sig_atomic_t is_interrupted = 0;

std::string time_since(clock::time_point start) {
  return std::to_string(std::chrono::duration_cast<std::chrono::seconds>(clock::now() - start).count()) + " s";
}

}  // namespace

rerun_allowance::rerun_allowance(const explain_request& request)
    : request_(request),
      plan_{[this](const std::string& task) { start(task); }, [this](const tracee& process) { tick(process); }} {
  struct sigaction action {};
  action.sa_handler = [](int number) { is_interrupted = number != SIGALRM ? 1 : is_interrupted; };
  sigset_t all;
  sigemptyset(&all);
  for (auto& [number, before] : actions_) {
    sigaction(number, nullptr, &before);
    if (number == SIGALRM || before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
    sigaddset(&all, number);
  }
  sigprocmask(SIG_UNBLOCK, &all, &mask_);
  const itimerval tenth{{0, 100000}, {0, 100000}};
  setitimer(ITIMER_REAL, &tenth, nullptr);
}

rerun_allowance::~rerun_allowance() {
  if (has_shown_progress_) std::fputs("\r\033[K", stderr);
  restore_signals();
}

void rerun_allowance::restore_signals() const noexcept {
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
  for (const auto& [number, before] : actions_) sigaction(number, &before, nullptr);
  std::signal(SIGCHLD, on_child_end_);
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

void rerun_allowance::start(const std::string& task) const {
  restore_signals();
  const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  for (const int stream : request_.streams) dup2(nothing, stream);
  request_.input.install();
  request_.start(task);
}

const rerun_plan& rerun_allowance::take() {
  if (!obstacle_.empty()) throw failure(obstacle_);
  if (runs_ == most_runs || clock::now() - began_ > 30 * request_.first_time + std::chrono::seconds(30))
    throw failure("the runs that --explain may make are used up; fix the other leaks first");
  ++runs_;
  run_began_ = clock::now();
  return plan_;
}

void rerun_allowance::tick(const tracee& process) {
  if (is_interrupted != 0) obstacle_ = "a signal ended the explaining";
  if (!request_.input.is_known() && process.waits_for_input())
    obstacle_ = "the program reads its standard input, which cannot be given again: redirect it from a file";
  if (!obstacle_.empty()) throw failure(obstacle_);
  if (clock::now() - run_began_ > 10 * request_.first_time + std::chrono::seconds(10))
    throw failure("another run was given up after " + time_since(run_began_));
  if (isatty(STDERR_FILENO) == 0 || clock::now() - began_ < std::chrono::milliseconds(500)) return;
  has_shown_progress_ = true;
  std::fprintf(stderr, "\r\033[Ktenure: explaining, run %u of at most %u, %s; Ctrl-C prints what is known", runs_,
               most_runs, time_since(began_).c_str());
}

}  // namespace tenure::tool::explaining
