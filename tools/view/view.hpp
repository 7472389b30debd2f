// tenure view
#pragma once

#include <string>

namespace tenure::tool {

struct view_request {
  std::string path;
  bool no_colour = false;
};

int view(const view_request& request);

}  // namespace tenure::tool
