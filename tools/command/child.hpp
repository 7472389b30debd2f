// Standing in for a child process, so that whoever started this one cannot tell the difference.
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>

namespace tenure::tool {

struct ended_child {
  pid_t pid;
  int status;  ///< As waitpid gives it.
};

/// Runs `body`, which does not return, in a child. Passes signals on to it until it ends. Of the inherited descriptors,
/// this process goes on holding only stderr and those that are `kept`.
ended_child run_child(const std::function<void()>& body, const std::set<int>& kept);

/// Dies of the signal in `status`, or returns its exit status.
int end_like(int status);

}  // namespace tenure::tool
