#include "recording.hpp"

#include <utility>

#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

void check_sites(const recording& whole, const detail::heap_frame& frame, const std::string& where) {
  const auto check = [&](std::uint32_t site) {
    if (whole.sites.count(site) != 0) return;
    throw failure(where + " mentions site " + std::to_string(site) + ", which no line before it defines");
  };
  for (const detail::site_total& each : frame.sites) check(each.site);
  for (const detail::site_total& each : frame.fragmentation.sites) check(each.site);
  std::uint32_t previous = 0;
  for (const detail::map_cell& cell : frame.map.cells) {
    if (cell.site != 0 && cell.site != previous) check(previous = cell.site);
  }
}

bool is_frame(const json_text& object) { return object.text.rfind(R"({"type":"frame",)", 0) == 0; }

}  // namespace

void reader::feed(std::string_view bytes) {
  try {
    const std::vector<json_text> objects = splitter_.feed(bytes);
    std::size_t last_frame = 0;
    for (std::size_t at = 0; at < objects.size(); ++at) {
      if (is_frame(objects[at])) last_frame = at;
    }
    for (std::size_t at = 0; at < objects.size(); ++at) {
      // Not parsing what thinning would discard keeps a recording of hours quick to open.
      const bool discarded = at < last_frame && is_frame(objects[at]) && frames_seen_ % stride_ != 0;
      if (discarded) {
        ++frames_seen_;
      } else {
        take(objects[at]);
      }
    }
  } catch (const failure& cause) {
    throw failure(name_ + ": " + cause.what());
  }
}

void reader::take(const json_text& object) {
  const std::string where = "line " + std::to_string(object.line);
  if (content_.report) throw failure("more follows the report, on " + where + "; a file holds one report");
  if (!content_.recording) {
    auto first = parse_first(object);
    if (auto* whole = std::get_if<report>(&first)) content_.report = std::move(*whole);
    if (auto* header = std::get_if<detail::recording_header>(&first)) content_.recording.emplace().header = *header;
    return;
  }
  recording& whole = *content_.recording;
  recording_line line = parse_line(object);
  if (auto* site = std::get_if<detail::heap_site>(&line)) {
    whole.sites[site->id] = *site;
  } else if (auto* frame = std::get_if<detail::heap_frame>(&line)) {
    check_sites(whole, *frame, where);
    if (!whole.frames.empty() &&
        (frame->number <= whole.frames.back().number || frame->time_ms < whole.frames.back().time_ms)) {
      throw failure(where + " is a frame that is out of order");
    }
    add_frame(std::move(*frame));
  } else if (const auto* end = std::get_if<recording_end>(&line)) {
    whole.end = *end;
  }
}

void reader::add_frame(detail::heap_frame frame) {
  std::vector<detail::heap_frame>& frames = content_.recording->frames;
  if (latest_is_extra_) frames.pop_back();
  if (frames.size() >= max_frames_) {
    for (std::size_t at = 2; at < frames.size(); at += 2) frames[at / 2] = std::move(frames[at]);
    frames.resize((frames.size() + 1) / 2);
    stride_ *= 2;
  }
  latest_is_extra_ = frames_seen_++ % stride_ != 0;
  frames.push_back(std::move(frame));
}

void reader::finish() const {
  const std::string& rest = splitter_.unfinished().text;
  if (content_.recording || (content_.report && rest.empty())) return;
  if (rest.empty()) throw failure(name_ + ": not a report or a recording: it is empty");
  throw failure(name_ + ": it ends in the middle of a JSON object, so it was cut off or is still being written");
}

document load(const std::string& path, std::size_t max_frames) {
  const open_file file = open_input(path);
  reader input(path, max_frames);
  for (std::string bytes; !(bytes = read_some(file, path)).empty();) input.feed(bytes);
  input.finish();
  return std::move(input.content());
}

report load_report(const std::string& path) {
  document found = load(path, 4);
  if (!found.report) throw failure(path + ": it is a recording, and this needs a report from `tenure run --json FILE`");
  return std::move(*found.report);
}

}  // namespace tenure::tool
