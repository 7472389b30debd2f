// What rose between two moments.
#pragma once

#include "diff_timeline.hpp"

namespace tenure::tool {

/// One finding for each site that has more live at the last moment than at the first, weightiest first.
report difference(const timeline& course);

}  // namespace tenure::tool
