// Collapsed stacks, as flamegraph.pl and speedscope read them.
#pragma once

#include <string>

#include "recording.hpp"

namespace tenure::tool {

/// One line a stack, outermost call first: of a report's findings and what they hold, or of the end of a recorded
/// run. The weight is bytes or, with `by_count`, resources.
std::string collapsed_stacks(const document& content, bool by_count);

}  // namespace tenure::tool
