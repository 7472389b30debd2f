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

/// As the settings had it, and the process that recorded there last.
TENURE_DETAIL_PER_MODULE inline const char* path_of_settings = nullptr;
TENURE_DETAIL_PER_MODULE inline int recording_process = 0;

TENURE_DETAIL_PER_MODULE inline bool record_by_settings(registry& state) noexcept {
  std::string error;
  recording_session* const session =
      start_recording(with_process_id(path_of_settings).c_str(), -1, state.options.record_interval, error);
  if (session == nullptr) host::write_line(state.options.errors.descriptor(), {printable(error)});
  store_release(recording_process, process_id());
  store_release(session_of_settings, session);
  return session != nullptr;
}

#ifdef __linux__
/// A daemon is recorded in its parent's place. A thread waits for that, since the daemon need make no call.
TENURE_DETAIL_PER_MODULE inline void record_if_followed() noexcept {
  static int waiting_process = 0;
  const auto wait = [](void*) -> void* {
    constexpr long moment = 50000;  // µs
    become_background(recorders_thread);
    registry& state = *the_registry();
    for (program_threads program; !state.succession->is_program(state); sleep_microseconds(moment)) {
      if (program.have_ended()) return nullptr;
    }
    // Until it has gone, the parent has the file locked.
    for (int round = 0; round < 20 && (round == 0 || kill(recording_process, 0) == 0); ++round)
      sleep_microseconds(moment);
    record_by_settings(state);
    return nullptr;
  };
  const internal_scope own;
  // A descriptor's reader could not tell a second recording from the first.
  if (!starts_with(path_of_settings, "fd:") && !sanitizer::checks_races() &&
      exchange_atomically(waiting_process, process_id()) != process_id())
    start_own_thread(wait, nullptr);
}
#endif

TENURE_DETAIL_PER_MODULE inline void start_session_of_settings() noexcept {
  registry* const state = the_registry();
  if (state == nullptr || state->options.record[0] == '\0' || state->leaves_out_this_process()) return;
  const internal_scope own;
  path_of_settings = state->intern(state->options.record);
  state->options.record[0] = '\0';  // Every module comes here, and the first one records for all.
  if (path_of_settings == nullptr || !record_by_settings(*state)) return;
#ifdef __linux__
  if (state->stacks.modules().is_permanent(address_of(&path_of_settings))) state->may_succeed = record_if_followed;
#endif
  std::atexit(stop_session_of_settings);  // It also runs when the module is unloaded, before the thread's code goes.
  stop_before_static_destructors(*state);
}

TENURE_DETAIL_PER_MODULE inline const at_start_up records_by_settings{start_session_of_settings};

TENURE_DETAIL_CLOSE