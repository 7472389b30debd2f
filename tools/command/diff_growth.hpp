// What rises steadily over three or more moments, as a report.
#pragma once

#include "diff_timeline.hpp"

namespace tenure::tool {

/// A failing `growth` finding for each mistake, `setup` for each site that levelled off, and a `leak` that does not
/// fail, with a gap, for each that is unclear. Needs three moments.
report growth(const timeline& course);

/// Sets `steady` on the sites that `growth` would fail, and adds its notes.
void mark_steady_sites(timeline& course);

}  // namespace tenure::tool
