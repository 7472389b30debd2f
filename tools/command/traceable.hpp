// Whether the dynamic loader will preload a library into a program.
#pragma once

#include <string>

namespace tenure::tool {

/// The file that a shell would run for `name`. Throws failure if there is none.
std::string find_program(const std::string& name);

/// Why the program, or the interpreter of a script, cannot be traced; empty if nothing speaks against it.
std::string obstacle_to_tracing(const std::string& path);

}  // namespace tenure::tool
