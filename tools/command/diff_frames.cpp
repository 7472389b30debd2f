#include "diff_frames.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <tenure/detail/report/text_phrases.hpp>

#include "../view/teardown.hpp"
#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

using detail::heap_frame;
using frame_list = std::vector<const heap_frame*>;

constexpr std::size_t most_moments = 512;

double seconds_at(const heap_frame& frame) noexcept { return static_cast<double>(frame.time_ms) / 1000; }

std::string seconds(double value) { return detail::fraction(value, 3) + (value == 1 ? " second" : " seconds"); }

amount least_of(const amount& a, const amount& b) noexcept {
  return {std::min(a.count, b.count), std::min(a.bytes, b.bytes)};
}

frame_list frames_in(const recording& whole, const time_span& span, const std::string& name) {
  frame_list frames;
  for (const heap_frame& each : whole.frames) frames.push_back(&each);
  if (frames.empty()) return frames;
  const double first = seconds_at(*frames.front()), last = seconds_at(*frames.back());
  // The frame that ends a recording may come after the static destructors, which free what had grown.
  if (whole.end && whole.header.interval_ms != 0 && frames.back()->number + 1 >= whole.end->frames) frames.pop_back();
  if (!span.to) frames.resize(std::min(frames.size(), last_working_frame(whole) + 1));

  const auto nearest = [&](const std::string& option, double time) {
    const double leeway = std::max(static_cast<double>(whole.header.interval_ms) / 1000, 0.5);
    if (!(time >= std::max(first - leeway, 0.0) && time <= last + leeway)) {
      throw failure(name + ": " + option + " is outside the recording, which goes from " + detail::fraction(first, 3) +
                    " to " + seconds(last));
    }
    return std::min_element(frames.begin(), frames.end(), [&](const heap_frame* a, const heap_frame* b) {
      return std::abs(seconds_at(*a) - time) < std::abs(seconds_at(*b) - time);
    });
  };
  const auto begin = span.from ? nearest("--from", *span.from) : frames.begin();
  auto end = span.to ? nearest("--to", *span.to) : frames.end();
  if (span.from && span.to && *span.from >= *span.to) throw failure("--from must be earlier than --to");
  if (end != frames.end()) ++end;
  return {begin, end};
}

/// Numbers the frames by time, since some may be dropped or late, and keeps one for each cycle.
void count_cycles(frame_list& frames, std::uint64_t interval_ms, timeline& course) {
  if (frames.size() < 2) return;
  const auto position = [&, start = frames[0]](const heap_frame* each) {
    if (interval_ms == 0) return static_cast<double>(each->number - start->number);
    return static_cast<double>(each->time_ms - start->time_ms) / static_cast<double>(interval_ms);
  };
  const auto steps = static_cast<double>(std::min(frames.size() - 1, most_moments));
  const double stride = std::max(std::round(position(frames.back()) / steps), 1.0);
  course.cycle = interval_ms != 0 ? seconds(stride * static_cast<double>(interval_ms) / 1000)
                                  : detail::fraction(stride, 0) + (stride == 1 ? " frame" : " frames");
  frame_list kept;
  for (const heap_frame* each : frames) {
    const auto cycle = static_cast<std::uint64_t>(std::round(position(each) / stride));
    if (kept.empty() || cycle != course.cycles.back()) {
      kept.push_back(each);
      course.cycles.push_back(cycle);
    }
  }
  if (kept.size() == 1) {  // The two ends of a span are compared however close they are.
    kept.emplace_back();
    course.cycles.push_back(1);
  }
  kept.back() = frames.back();
  frames = std::move(kept);
}

/// What a frame says of each site, whether it lists that or not.
class frame_reading {
 public:
  frame_reading(const recording& whole, const heap_frame& frame) : most_{frame.live.count, frame.live.bytes} {
    for (const detail::kind_total& each : frame.kinds) rests[{each.resource, each.name}] = each.live;
    std::vector<std::uint64_t> counts;
    for (const detail::site_total& each : frame.sites) {
      const amount size{each.count, each.bytes};
      listed[each.site] = size;
      if (listed.size() > by_bytes) counts.push_back(each.count);
      most_ = detail::rise_from(size, most_);
      const detail::heap_site& site = whole.sites.at(each.site);
      if (const auto rest = rests.find({site.resource, site.name}); rest != rests.end())
        rest->second = detail::rise_from(size, rest->second);
    }
    is_whole = detail::is_nothing(most_);
    amount known;
    for (const detail::kind_total& each : frame.kinds) detail::add_to(known, each.live);
    has_all_kinds_ = known.count >= frame.live.count;
    if (counts.size() < by_count) return;
    std::sort(counts.begin(), counts.end(), std::greater<>());
    most_ = least_of(most_, {counts[by_count - 1], frame.sites[by_bytes - 1].bytes});
  }

  /// The most that a site can have if it is not listed.
  [[nodiscard]] amount most_of(const detail::heap_site& site) const {
    const auto rest = rests.find({site.resource, site.name});
    return rest != rests.end() ? least_of(most_, rest->second) : has_all_kinds_ ? amount{} : most_;
  }

  std::map<std::uint32_t, amount> listed;
  std::map<std::pair<resource_class, std::string>, amount> rests;
  bool is_whole;

 private:
  static constexpr std::size_t by_bytes = 96, by_count = 32;  // As the format lists them.

  amount most_;
  bool has_all_kinds_;
};

/// Where a site is left out, it is taken to have risen as little and as early as the frames allow.
void add_site(const detail::heap_site& site, const std::vector<frame_reading>& readings, timeline& course) {
  std::vector<amount> live(readings.size());
  std::size_t exact_since = 0;
  amount later;  // Nothing, since what is left out at the end may be gone.
  for (std::size_t at = readings.size(); at-- > 0;) {
    const auto listed = readings[at].listed.find(site.id);
    const bool is_listed = listed != readings[at].listed.end();
    const amount most = is_listed ? listed->second : readings[at].most_of(site);
    if (!is_listed && !detail::is_nothing(most)) exact_since = std::max(exact_since, at + 1);
    live[at] = later = is_listed ? most : least_of(later, most);
  }
  if (exact_since == readings.size()) return;  // Nor is it known to have fallen.

  site_course& sum = course.sites[course.key_of(site.resource, site.name, site.stack)];
  sum.live.resize(live.size());
  sum.lost.resize(live.size());
  for (std::size_t at = 0; at < live.size(); ++at) detail::add_to(sum.live[at], live[at]);
  sum.exact_since = std::max(sum.exact_since, exact_since);
  sum.latest.resource = site.resource;
  sum.latest.state = leak_state::reachable;
  sum.latest.name = site.name;
  sum.latest.stack = site.stack;
  sum.latest.lead = site.lead;
  sum.latest.id = detail::in_base(detail::id_of(sum.latest, {course.context.program, ""}), 16, 16);
}

}  // namespace

recording load_frames(const std::string& path, const time_span& span) {
  const open_file file = open_input(path);
  reader input(path, span.is_given() ? std::numeric_limits<std::size_t>::max() : most_moments);
  std::size_t kept = 1;  // These are in the span or next to it, or the first.
  for (std::string bytes; !(bytes = read_some(file, path)).empty();) {
    input.feed(bytes);
    if (!span.is_given() || !input.content().recording) continue;
    std::vector<heap_frame>& frames = input.content().recording->frames;
    while (kept + 2 < frames.size()) {
      const bool is_far = (span.from && seconds_at(frames[kept + 1]) < *span.from) ||
                          (span.to && seconds_at(frames[kept - 1]) > *span.to);
      if (is_far) {
        frames.erase(frames.begin() + static_cast<std::ptrdiff_t>(kept));
      } else {
        frames[kept++].map = {};
      }
    }
  }
  input.finish();
  if (!input.content().recording)
    throw failure(path + ": one report has nothing to be compared with: give two or more, or a recording");
  return std::move(*input.content().recording);
}

timeline timeline_of_frames(const recording& whole, const time_span& span, const std::string& name) {
  timeline course;
  course.moments = "frames";
  course.advice = "record for longer";
  frame_list frames = frames_in(whole, span, name);
  count_cycles(frames, whole.header.interval_ms, course);
  if (const bool has_span = span.is_given(); frames.size() < (has_span ? 2U : 3U)) {
    throw failure(name + ": too few frames: " + (has_span ? "a span needs 2, and has " : "this needs 3, and has ") +
                  std::to_string(frames.size()) + " from while the program ran; " +
                  (has_span ? "widen it" : "record for longer") + ", or lower --record-interval");
  }
  report& context = course.context;
  context.process = whole.header.process;
  context.program = whole.header.program;
  context.rss_before = frames.front()->rss;
  context.rss_after = context.rss_before == 0 ? 0 : frames.back()->rss;
  context.notes.push_back("these are " + std::to_string(frames.size()) + " frames, from " +
                          detail::fraction(seconds_at(*frames.front()), 3) + " to " +
                          seconds(seconds_at(*frames.back())));

  std::vector<frame_reading> readings;
  for (const heap_frame* each : frames) {
    for (const auto& [kind, left_out] : readings.emplace_back(whole, *each).rests) {
      site_course& rest = course.rests[course.key_of(kind.first, kind.second, {})];
      std::tie(rest.latest.resource, rest.latest.name) = kind;
      rest.live.resize(frames.size());
      rest.live[readings.size() - 1] = left_out;
    }
  }
  for (const auto& [id, site] : whole.sites) add_site(site, readings, course);
  if (!readings.front().is_whole || !readings.back().is_whole)
    context.notes.emplace_back("frames leave out small sites, so those are missing or may have risen by more");
  return course;
}

}  // namespace tenure::tool
