// tenure diff: files in, a report out.
#pragma once

#include <string>
#include <vector>

#include "diff_frames.hpp"

namespace tenure::tool {

struct diff_request {
  std::vector<std::string> inputs;
  time_span span;
  std::string json;
  unsigned top = 0;
  bool strict = false;
};

/// Returns the exit status.
int diff(const diff_request& request);

}  // namespace tenure::tool
