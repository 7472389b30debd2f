// The source code around the calls that a page shows.
#pragma once

#include <map>
#include <string>

#include "recording.hpp"

namespace tenure::tool {

/// By file and line number.
using source_lines = std::map<std::string, std::map<unsigned, std::string>>;

/// The two lines on either side of each call in the user's own files, where those can be read.
source_lines collect_source_lines(const document& content);

}  // namespace tenure::tool
