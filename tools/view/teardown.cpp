#include "teardown.hpp"

#include <algorithm>
#include <tenure/detail/report/amounts.hpp>

namespace tenure::tool {
namespace {

amount live_in(const detail::heap_frame& frame) { return {frame.live.count, frame.live.bytes}; }

amount fall_between(const detail::heap_frame& earlier, const detail::heap_frame& later) {
  return detail::rise_from(live_in(later), live_in(earlier));
}

/// Whether much was released, and mostly by sites that kept nothing. Sites that keep survivors are fragmentation.
bool is_teardown(const detail::heap_frame& earlier, const detail::heap_frame& last) {
  amount by_survivors;
  for (const detail::site_total& before : earlier.sites) {
    for (const detail::site_total& after : last.sites) {
      if (after.site != before.site) continue;
      detail::add_to(by_survivors, detail::rise_from({after.count, after.bytes}, {before.count, before.bytes}));
    }
  }
  const amount fall = fall_between(earlier, last);
  const bool is_much = fall.count > earlier.live.count / 10 || fall.bytes > earlier.live.bytes / 10;
  return is_much && by_survivors.count <= fall.count / 2 && by_survivors.bytes <= fall.bytes / 2;
}

}  // namespace

std::size_t last_working_frame(const recording& whole) {
  const std::vector<detail::heap_frame>& frames = whole.frames;
  const std::size_t last = frames.size() - 1;
  // Frames on request are the user's choice, and the first frame shows only start-up.
  if (!whole.end || whole.header.interval_ms == 0 || last < 2) return last;
  // A fall that takes more than the last fifth is the program's work.
  const std::size_t earliest = last - std::max<std::size_t>(last / 5, 1);
  std::size_t at = last - 1;
  while (at > earliest && !detail::is_nothing(fall_between(frames[at - 1], frames[at]))) --at;
  return is_teardown(frames[at], frames[last]) ? at : last;
}

}  // namespace tenure::tool
