// tenure diff
#pragma once

#include <string>
#include <tenure/detail/report/value.hpp>

namespace tenure::tool {

/// One finding for each site that has more live in `after` than in `before`, largest growth first.
report difference(const report& before, const report& after);

}  // namespace tenure::tool
