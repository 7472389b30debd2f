// Finds the program to run, and says why it cannot be traced.
#pragma once

#include <string>

#include "../preload/obstacle.hpp"

namespace tenure::tool {

struct found_program {
  std::string path;
  tool::obstacle obstacle = tool::obstacle::none;  ///< In the file that the kernel will load.
  std::string complaint;  ///< Why the program, or a script's interpreter, cannot be traced; empty if it can.
};

/// The file that a shell would run for `name`. Throws failure if there is none.
found_program find_program(const std::string& name);

}  // namespace tenure::tool
