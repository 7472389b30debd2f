// Gets whole lines to a reader who may be slow, late or gone, and counts the frames that do not arrive.
#pragma once

#include <tenure/detail/os/threads.hpp>
#include <tenure/detail/record/channel.hpp>
#include <tenure/detail/record/lines.hpp>

TENURE_DETAIL_OPEN(detail)

class recording_stream {
 public:
  recording_channel channel;
  recording_header header;

  /// Whether there is a reader, and it has taken all that came before. A new reader gets the header.
  bool ready() {
    flush(0);
    const std::uint64_t reader = channel.connect();
    if (reader == 0) return false;
    if (reader != reader_) {
      pending_ = recording_json::line(header);
      reader_ = reader;
      known_.clear();
    }
    return flush(0);
  }

  /// The sites that the frame mentions and the reader has no definition of. The next send must define them.
  std::vector<std::uint32_t> unknown_sites(const heap_frame& frame) {
    std::vector<std::uint32_t> unknown;
    promised_ = known_;
    const auto mention = [&](std::uint32_t site) {
      if (site >= promised_.size()) promised_.resize(site + std::size_t{1});
      if (site != 0 && promised_[site] == 0) unknown.push_back(site);
      promised_[site] = 1;
    };
    for (const site_total& each : frame.sites) mention(each.site);
    for (const site_total& each : frame.fragmentation.sites) mention(each.site);
    for (const map_cell& each : frame.map.cells) mention(each.site);
    return unknown;
  }

  /// Call when ready, with the definitions and then the frame.
  void send(std::string& lines) {
    pending_.swap(lines);
    known_.swap(promised_);
    frame_pending_ = true;
    flush(0);
  }

  /// Writes what the reader takes within `wait_ms`. Returns whether nothing is left.
  bool flush(unsigned wait_ms) {
    const std::uint64_t deadline = milliseconds_now() + wait_ms;
    while (!pending_.empty()) {
      const auto wait = static_cast<int>(excess(deadline, milliseconds_now()));
      const long written = channel.write(pending_.data(), pending_.size(), wait);
      if (written < 0) {
        give_up();
        return false;
      }
      if (written == 0 && wait == 0) return false;
      pending_.erase(0, static_cast<std::size_t>(written));
    }
    frame_pending_ = false;
    return true;
  }

  void finish(std::uint64_t frames, unsigned wait_ms) {
    if (flush(wait_ms) && ready()) {
      pending_ = recording_json::end_line(frames, dropped());
      flush(wait_ms);
    }
    give_up();
  }

  void count_drop() noexcept { add_atomically(dropped_, 1); }

  /// Any thread may ask.
  std::uint64_t dropped() const noexcept { return load_relaxed(dropped_); }

 private:
  void give_up() noexcept {
    if (frame_pending_) count_drop();
    frame_pending_ = false;
    pending_.clear();
  }

  std::string pending_;
  bool frame_pending_ = false;
  std::string known_, promised_;  // A flag for each site.
  std::uint64_t reader_ = 0, dropped_ = 0;
};

TENURE_DETAIL_CLOSE
