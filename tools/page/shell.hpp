// The page without its data. embed.cmake writes the definitions.
#pragma once

#include <string_view>

namespace tenure::tool {

std::string_view page_before_data();
std::string_view page_after_data();

}  // namespace tenure::tool
