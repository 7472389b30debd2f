// Defines what <tenure/recorder.hpp> declares, and makes the `record` setting work.
#pragma once

#include <tenure/detail/check/runtime.ipp>
#include <tenure/recorder.hpp>

#ifdef __linux__
#include <tenure/detail/record/session.hpp>
#endif

TENURE_DETAIL_OPEN(detail)

#ifndef __linux__
class recording_session {
 public:
  explicit recording_session(unsigned /*interval_ms*/) {}
  static std::string start(const char* /*path*/, int /*descriptor*/) { return "recording needs Linux"; }
  static void capture() noexcept {}
  static bool stop() noexcept { return true; }
  static recording_figures figures() noexcept { return {}; }
};
#endif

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

TENURE_DETAIL_API void capture_frame(recording_session& session) noexcept { session.capture(); }
TENURE_DETAIL_API recording_figures figures_of(const recording_session& session) noexcept { return session.figures(); }

TENURE_DETAIL_API recording_figures stop_recording(recording_session* session) noexcept {
  const errno_keeper keep_errno;
  const internal_scope own;
  const bool stopped = session->stop();
  const recording_figures figures = session->figures();
  if (stopped) delete session;
  return figures;
}

TENURE_DETAIL_PER_MODULE inline recording_session* session_of_settings = nullptr;

TENURE_DETAIL_PER_MODULE inline void stop_session_of_settings() noexcept {
  if (recording_session* const session = exchange_atomically(session_of_settings, nullptr)) stop_recording(session);
}

/// The last frame should show the program's globals. Only the destructors of the exiting thread's own variables come
/// before theirs, and only glibc keeps those of the main thread for exit.
TENURE_DETAIL_PER_MODULE inline void stop_before_static_destructors([[maybe_unused]] registry& state) noexcept {
#ifdef __GLIBC__
  struct stopper {
    ~stopper() { stop_session_of_settings(); }
  };
  // It would keep a plugin from being unloaded.
  if (thread_id() != process_id() || !state.stacks.modules().is_permanent(address_of(&session_of_settings))) return;
  static thread_local const stopper at_exit;
#endif
}

TENURE_DETAIL_PER_MODULE inline void start_session_of_settings() noexcept {
  registry* const state = the_registry();
  if (state == nullptr || state->options.record[0] == '\0' || state->leaves_out_this_process()) return;
  const internal_scope own;
  const std::string path = with_process_id(state->options.record);
  state->options.record[0] = '\0';  // Every module comes here, and the first one records for all.
  std::string error;
  session_of_settings = start_recording(path.c_str(), -1, state->options.record_interval, error);
  if (session_of_settings == nullptr) return host::write_line(state->options.errors.descriptor(), {printable(error)});
  std::atexit(stop_session_of_settings);  // It also runs when the module is unloaded, before the thread's code goes.
  stop_before_static_destructors(*state);
}

TENURE_DETAIL_PER_MODULE inline const at_start_up records_by_settings{start_session_of_settings};

TENURE_DETAIL_CLOSE