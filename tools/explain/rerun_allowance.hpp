// Bounds the number and the time of the later runs, and shows their progress.
#pragma once

#include <csignal>

#include "explain.hpp"
#include "rerun.hpp"

namespace tenure::tool::explaining {

/// While one lives, waits are interrupted ten times a second, and a signal to end only ends the runs.
class rerun_allowance {
 public:
  explicit rerun_allowance(const explain_request& request);
  rerun_allowance(const rerun_allowance&) = delete;
  rerun_allowance& operator=(const rerun_allowance&) = delete;
  ~rerun_allowance();

  /// Throws failure if no other run may be made.
  const rerun_plan& take();

 private:
  void restore_signals() const noexcept;
  void start(const std::string& task) const;
  void tick(const tracee& process);

  const explain_request& request_;
  std::map<int, struct sigaction> actions_{{SIGALRM, {}}, {SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}};
  sigset_t mask_{};
  void (*on_child_end_)(int) = std::signal(SIGCHLD, SIG_DFL);
  rerun_plan plan_;
  const clock::time_point began_ = clock::now();
  clock::time_point run_began_;
  unsigned runs_ = 0;
  std::string obstacle_;  // To any further run.
  bool has_shown_progress_ = false;
};

}  // namespace tenure::tool::explaining
