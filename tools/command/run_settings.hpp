// Turns the options of `tenure run` into TENURE_OPTIONS, and refuses what would only go wrong later.
#pragma once

#include <memory>
#include <tenure/detail/settings/settings.hpp>

#include "run.hpp"

namespace tenure::tool {

struct run_settings {
  std::string text;                          ///< TENURE_OPTIONS with the request after it, where later settings win.
  std::unique_ptr<detail::settings> values;  ///< What the program will make of that and of LSAN_OPTIONS.
  bool valid;                                ///< If not, a line has said why.
};

/// "key=value", quoted as the value needs.
std::string setting(const std::string& key, const std::string& value);

run_settings settings_for(const run_request& request);

/// Throws failure for a bad setting, or for a file that `program` could not write or use.
void check_settings(const run_request& request, const run_settings& settings, const std::string& program);

}  // namespace tenure::tool
