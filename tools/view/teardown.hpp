// Where a program's work ends, and its freeing of everything begins.
#pragma once

#include <cstddef>

#include "../command/recording.hpp"

namespace tenure::tool {

/// The index of the frame that stands for the end of the run: the last, unless the program emptied its heap as it
/// ended, as the destructors of main's locals do. `whole` has a frame.
std::size_t last_working_frame(const recording& whole);

}  // namespace tenure::tool
