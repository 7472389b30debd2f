// The self-contained page that `tenure html` writes.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tenure::tool {

/// The page for a report, a recording or both. `report_json` and each of `recording_lines` are validated JSON; either
/// may be empty. `source_lines` maps a file and a line number to that line's text, which may hold any bytes.
std::string render_page(const std::string& report_json, const std::vector<std::string>& recording_lines,
                        const std::map<std::string, std::map<unsigned, std::string>>& source_lines);

}  // namespace tenure::tool
