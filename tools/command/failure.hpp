// How the command warns and gives up.
#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>
#include <tenure/detail/base/unicode.hpp>

namespace tenure::tool {

/// The exit statuses of the command itself. Those of `run` are the ones that env(1) and the shells use.
enum exit_status : int { grew = 23, bad_input = 2, cannot_trace = 125, cannot_execute = 126, not_found = 127 };

inline void warn(const std::string& message) {
  std::fprintf(stderr, "tenure: %s\n", detail::printable(message).c_str());
}

/// main prints the message and exits with the status.
struct failure : std::runtime_error {
  explicit failure(const std::string& message, int exit_with = bad_input) : runtime_error(message), status(exit_with) {}
  int status;
};

}  // namespace tenure::tool
