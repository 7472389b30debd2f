// A recording as a timeline.
#pragma once

#include <optional>

#include "diff_timeline.hpp"
#include "recording.hpp"

namespace tenure::tool {

/// In seconds since a recording began.
struct time_span {
  std::optional<double> from, to;

  [[nodiscard]] bool is_given() const noexcept { return from || to; }
};

/// Keeps all frames in and next to a span, without their maps, and the first and last; with no span, some hundreds.
recording load_frames(const std::string& path, const time_span& span);

/// From the frame nearest to one end of the span to that nearest to the other. Fails, starting with `name`, if a time
/// is out of range, or with fewer than two frames in a span or three in all.
timeline timeline_of_frames(const recording& whole, const time_span& span, const std::string& name);

}  // namespace tenure::tool
