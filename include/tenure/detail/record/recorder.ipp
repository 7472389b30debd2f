// Defines what <tenure/recorder.hpp> declares, and makes the `record` setting work.
#pragma once

#include <cstdlib>
#include <tenure/recorder.hpp>

#include <tenure/detail/record/session.hpp>
#include <tenure/detail/report/deliver.hpp>

namespace tenure::detail {

TENURE_DETAIL_API recording_session* start_recording(const char* path, int descriptor, unsigned interval_ms,
                                                     std::string& error) {
  const errno_keeper keep_errno;
  const internal_scope own;
  auto* session = new recording_session(interval_ms);
  const std::string cause = session->start(path, descriptor);
  if (cause.empty()) return session;
  delete session;
  error = join({"cannot record to ", path != nullptr ? path : "that descriptor", ": ", cause});
  return nullptr;
}

TENURE_DETAIL_API void capture_frame(recording_session& session) noexcept {
  if (session.is_ours()) session.capture();
}

TENURE_DETAIL_API recording_figures figures_of(const recording_session& session) noexcept {
  return {session.frames(), session.dropped()};
}

TENURE_DETAIL_API recording_figures stop_recording(recording_session* session) noexcept {
  // A child leaves it alone: the fork may have come in the middle of any change to it.
  if (!session->is_ours()) return figures_of(*session);
  const errno_keeper keep_errno;
  const internal_scope own;
  session->stop();
  const recording_figures figures = figures_of(*session);
  delete session;
  return figures;
}

TENURE_DETAIL_PER_MODULE inline recording_session* session_of_settings = nullptr;

TENURE_DETAIL_PER_MODULE inline void stop_session_of_settings() noexcept {
  stop_recording(session_of_settings);
  session_of_settings = nullptr;
}

TENURE_DETAIL_PER_MODULE inline void start_session_of_settings() noexcept {
  registry* const state = the_registry();
  if (state == nullptr || state->options.record[0] == '\0' || state->leaves_out_this_process()) return;
  const internal_scope own;
  const std::string path = with_process_id(state->options.record);
  state->options.record[0] = '\0';  // Every module comes here, and the first one records for all.
  std::string error;
  session_of_settings = start_recording(path.c_str(), -1, state->options.record_interval, error);
  if (session_of_settings == nullptr) return host::write_line(state->options.error_descriptor, {printable(error)});
  std::atexit(stop_session_of_settings);  // It also runs when the module is unloaded, before the thread's code goes.
}

TENURE_DETAIL_PER_MODULE inline const at_start_up records_by_settings{start_session_of_settings};

}  // namespace tenure::detail