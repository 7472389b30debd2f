// A recording as the views hold it, and the reader of both kinds of file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tenure/detail/record/heap_frame.hpp>
#include <vector>

#include "json_splitter.hpp"
#include "json_values.hpp"

namespace tenure::tool {

struct recording {
  detail::recording_header header;
  std::map<std::uint32_t, detail::heap_site> sites;  ///< Holds every site that a frame mentions.
  std::vector<detail::heap_frame> frames;            ///< By rising number.
  std::optional<recording_end> end;
};

/// What a file turned out to hold: one of the two, or nothing yet.
struct document {
  std::optional<tenure::report> report;
  std::optional<tool::recording> recording;
};

/// Reads a file or a stream piece by piece. Its failures start with the name that it was given.
class reader {
 public:
  /// A longer recording is thinned evenly to `max_frames`, at least 4, and keeps its first and its latest frame.
  reader(std::string name, std::size_t max_frames) : name_(std::move(name)), max_frames_(max_frames) {}

  void feed(std::string_view bytes);

  /// Call at the end of the input. A recording may stop anywhere after its header, but a report must be whole.
  void finish() const;

  document& content() noexcept { return content_; }
  [[nodiscard]] const document& content() const noexcept { return content_; }

 private:
  void take(const json_text& object);
  void add_frame(detail::heap_frame frame);

  std::string name_;
  std::size_t max_frames_;
  json_splitter splitter_;
  document content_;
  std::uint64_t frames_seen_ = 0, stride_ = 1;
  bool latest_is_extra_ = false;  // The latest frame is off the stride, and gives way to the next.
};

document load(const std::string& path, std::size_t max_frames);

/// Fails if the file is a recording.
report load_report(const std::string& path);

}  // namespace tenure::tool
