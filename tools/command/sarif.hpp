// A report as SARIF 2.1.0, which code scanning services and editors read.
#pragma once

#include <string>
#include <tenure/detail/report/value.hpp>

namespace tenure::tool {

/// Files under `source_root`, an absolute path, are given relative to it.
std::string to_sarif(const report& whole, const std::string& source_root);

}  // namespace tenure::tool
