// Which sites of a timeline rise steadily: the verdict of check_growth, held back where a few moments cannot bear it.
#pragma once

#include <tenure/detail/growth/trend.hpp>

#include "diff_timeline.hpp"

namespace tenure::tool {

/// Whether it has lost more than one since the first moment, and still did in the later half.
bool keeps_losing(const site_course& site);

/// One verdict for each of `sites`, in their order. Needs three moments.
std::vector<detail::trend_verdict> judge(const std::map<std::string, site_course>& sites,
                                         const std::vector<std::uint64_t>& cycles);

}  // namespace tenure::tool
