// Records the heap while the program runs, for `tenure view` and `tenure html`.
#pragma once

#include <cstdint>
#include <string>
#include <tenure/detail/check/tracking.hpp>
#include <utility>

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

class recording_session;

struct recording_figures {
  std::uint64_t frames = 0, dropped = 0;
};

/// Writes to `descriptor` if `path` is null. Returns null and sets `error` if it cannot.
recording_session* start_recording(const char* path, int descriptor, unsigned interval_ms, std::string& error);
void capture_frame(recording_session& session) noexcept;
recording_figures figures_of(const recording_session& session) noexcept;
recording_figures stop_recording(recording_session* session) noexcept;

}  // namespace detail

/// While one lives, threads of its own write frames in the format of docs/recording.md. A frame that the reader is
/// not ready for is dropped and counted. In a forked child, an inherited recorder does nothing.
class recorder {
 public:
  /// As an interval: take a frame only when capture is called.
  static constexpr unsigned on_request = 0;

  /// `path` is a file, which is replaced, or a named pipe or Unix socket, whose reader may come and go.
  TENURE_DETAIL_BY_MODE explicit recorder(const char* path, unsigned interval_ms = 500) {
    start(path != nullptr ? path : "", -1, interval_ms);
  }

  /// Writes to a copy of `descriptor`, so the caller may close its own.
  TENURE_DETAIL_BY_MODE explicit recorder(int descriptor, unsigned interval_ms = 500) {
    start(nullptr, descriptor, interval_ms);
  }

  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  TENURE_DETAIL_BY_MODE ~recorder() { stop(); }

  /// False once stopped, and if it could not start.
  [[nodiscard]] bool recording() const noexcept { return session_ != nullptr; }

  /// Why it could not start, such as "tracking is off"; empty if it did.
  [[nodiscard]] const std::string& error() const noexcept { return error_; }

  /// Takes a frame now, and returns once that is done. Any thread may call it, but not during stop.
  TENURE_DETAIL_BY_MODE void capture() noexcept {
    if (session_ != nullptr) TENURE_DETAIL_IF_TRACKED(detail::capture_frame(*session_));
  }

  /// Takes a last frame, unless frames are taken on request, and ends the recording.
  TENURE_DETAIL_BY_MODE void stop() noexcept {
    if (session_ != nullptr)
      final_ = TENURE_DETAIL_IF_TRACKED(detail::stop_recording(std::exchange(session_, nullptr)));
  }

  /// The frames so far, the dropped ones included.
  [[nodiscard]] TENURE_DETAIL_BY_MODE std::uint64_t frames() const noexcept { return figures().frames; }

  /// The frames that did not reach a reader.
  [[nodiscard]] TENURE_DETAIL_BY_MODE std::uint64_t dropped() const noexcept { return figures().dropped; }

 private:
  TENURE_DETAIL_BY_MODE void start(const char* path, int descriptor, unsigned interval_ms) {
    session_ = TENURE_DETAIL_IF_TRACKED(detail::start_recording(path, descriptor, interval_ms, error_));
    if (TENURE_TRACK == 0) error_ = "tracking is off";
  }

  [[nodiscard]] TENURE_DETAIL_BY_MODE detail::recording_figures figures() const noexcept {
    if (session_ != nullptr) return TENURE_DETAIL_IF_TRACKED(detail::figures_of(*session_));
    return final_;
  }

  detail::recording_session* session_ = nullptr;
  detail::recording_figures final_;
  std::string error_;
};

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/record/recorder.ipp>
#endif
