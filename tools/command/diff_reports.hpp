// Report files as a timeline.
#pragma once

#include "diff_timeline.hpp"

namespace tenure::tool {

/// Takes any two reports as they come. Of more, it puts those named NAME.N.json in order of N, and fails unless they
/// are of one process or of one run each. Only two are in memory at a time.
timeline timeline_of_reports(std::vector<std::string> paths);

}  // namespace tenure::tool
