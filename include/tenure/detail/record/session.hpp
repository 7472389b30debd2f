// One recording: its thread lists what is live, builds a frame, names the new sites and sends the lines.
#pragma once

#include <tenure/detail/record/frame_builder.hpp>

#include <tenure/detail/record/stream.hpp>
#include <tenure/detail/record/thread.hpp>
#include <tenure/detail/registry/census.hpp>
#include <tenure/detail/registry/program_threads.hpp>
#include <tenure/detail/report/identity.hpp>
#include <tenure/detail/symbols/names.hpp>
#include <tenure/recorder.hpp>

TENURE_DETAIL_OPEN(detail)

/// Make, start, stop and destroy it under an internal_scope.
class recording_session {
 public:
  explicit recording_session(unsigned interval_ms) : interval_(interval_ms), process_(process_id()) {
    stream_.header = {static_cast<std::uint64_t>(process_), host::program_path(), page_size(), interval_,
                      std::uint64_t{interval_} * young_frames};
  }

  /// Returns what is wrong, or nothing.
  std::string start(const char* path, int descriptor) {
    std::string error = path != nullptr ? stream_.channel.open(path) : stream_.channel.open(descriptor);
    if (!error.empty()) return error;
    rss_.open();
    started_at_ = milliseconds_now();
    const std::uint64_t first_epoch = begin_epoch();
    for (std::uint64_t& each : epochs_) each = first_epoch;
    if (thread_.start(*this) != 0) return "a thread could not be started";
    // Until then, a check would take the thread for the program's.
    for (unsigned round = 0; !load_acquire(known_as_background_);) back_off(round);
    return {};
  }

  // A forked child has neither the thread nor any right to the output.
  void capture() noexcept {
    if (process_ == process_id()) thread_.request();
  }

  /// False in such a child, which must leave it alone: the fork may have come in the middle of any change to it.
  bool stop() noexcept {
    if (process_ == process_id()) thread_.stop();
    return process_ == process_id();
  }

  recording_figures figures() const noexcept { return {load_relaxed(frames_), stream_.dropped()}; }

 private:
  friend recording_thread;
  using news = recording_thread::news;

  static constexpr unsigned young_frames = 4;
  static constexpr unsigned retry_ms = 20;         // Between tries to finish a line.
  static constexpr unsigned look_around_ms = 250;  // At most, between looks at whether the program has ended.
  static constexpr unsigned farewell_ms = 100;  // For a slow reader, before and after the last frame and the end line.

  void run() noexcept {
    become_background(recorders_thread);
    store_release(known_as_background_, true);
    as_internal_work([&] { stream_.ready(); });
    take_frames();
    if (interval_ != 0) {
      stream_.flush(farewell_ms);
      take_frame();
    }
    as_internal_work([&] { stream_.finish(frames_, farewell_ms); });
    stream_.channel.close();
    rss_.close();
    thread_.serve(true);
  }

  void take_frames() noexcept {
    std::uint64_t due = interval_ != 0 ? started_at_ : UINT64_MAX;
    // A process ends with its last thread, which this one must not delay.
    for (program_threads program; !program.have_ended();) {
      const std::uint64_t before = milliseconds_now();
      const std::uint64_t most = stream_.flush(0) ? look_around_ms : retry_ms;
      const news heard = thread_.wait(std::min(excess(due, before), most));
      if (heard == news::stop) return;
      const std::uint64_t began = milliseconds_now();
      if (heard == news::none && began < due) continue;
      naming_ms_ = 0;
      take_frame();
      thread_.serve(false);
      if (began < due) continue;
      // However large the heap, rest for as long as it took to go through it.
      const std::uint64_t rested = 2 * milliseconds_now() - began - naming_ms_;
      due = std::max(due + interval_, rested);
    }
  }

  void take_frame() noexcept {
    const std::uint64_t next_epoch = begin_epoch();
    const bool whole = as_internal_work([&] {
      if (stream_.ready()) return send_frame();
      stream_.count_drop();
    });
    if (!whole) stream_.count_drop();
    epochs_[frames_ % young_frames] = next_epoch;
    store_relaxed(frames_, frames_ + 1);
  }

  void send_frame() {
    const std::uint64_t young_from = epochs_[(interval_ != 0 ? frames_ : frames_ + young_frames - 1) % young_frames];
    const std::uint64_t time = milliseconds_now() - started_at_;
    const std::uint64_t rss = rss_.read();
    frame_builder builder(sites_, stream_.header.page_size);
    const char* name = nullptr;
    type_id type = 0;
    std::uint32_t kind = 0;
    for_each_live([&](const live_record& each) {
      if (name == nullptr || each.type != type) kind = sites_.kind(each.category, name = each.name);
      type = each.type;
      const std::uint32_t site = sites_.site(kind, each.stack);
      const bool young = each.epoch >= young_from;
      builder.count(site, each.bytes, young);
      if (each.is_memory) builder.layout().add(each.address, each.bytes, site, young);
    });
    heap_frame frame = builder.finish();
    frame.number = frames_;
    frame.time_ms = time;
    frame.dropped = stream_.dropped();
    frame.rss = rss;
    const std::string line = fitted_line(frame, builder.layout());
    std::string lines = definitions(stream_.unknown_sites(frame)) + line;
    stream_.send(lines);
  }

  std::string definitions(const std::vector<std::uint32_t>& ids) {
    std::vector<heap_site> sites(ids.size());
    std::vector<call_stack*> stacks;
    for (std::size_t at = 0; at < ids.size(); ++at) {
      const kind_total& kind = sites_.kinds()[sites_.kind_of(ids[at])];
      sites[at] = {ids[at], kind.resource, kind.name, unnamed_stack(sites_.stack_of(ids[at]))};
      stacks.push_back(&sites[at].stack);
    }
    const std::uint64_t began = milliseconds_now();
    std::vector<std::string> unheard_notes;
    name_stacks(stacks, current_settings().symbolizer, current_settings().symbolizer_timeout, unheard_notes);
    naming_ms_ = milliseconds_now() - began;
    std::string lines;
    for (heap_site& site : sites) {
      while (!site.stack.empty() && site.stack.back().start_up) site.stack.pop_back();
      site.lead = lead_of(site.stack, {stream_.header.program, current_settings().third_party});
      lines += recording_json::line(site);
    }
    return lines;
  }

  const unsigned interval_;
  const int process_;
  recording_stream stream_;
  recording_thread thread_;
  rss_reader rss_;
  site_register sites_;
  std::uint64_t started_at_ = 0, frames_ = 0, naming_ms_ = 0;
  std::uint64_t epochs_[young_frames] = {};  // Those that the latest frames began, in a ring.
  bool known_as_background_ = false;
};

TENURE_DETAIL_CLOSE
