// Checks a program that SIGTERM, SIGINT or SIGHUP is about to end, and then lets it die of that signal. The check runs
// in the handler, since a thread for it would change every program, and a timer brings the signal back if it has come
// at a moment when that is not safe.
#pragma once

#include <malloc.h>

#include "membership.hpp"

namespace tenure::tool {

class stop_signals {
 public:
  static void start() noexcept {
    detail::in_place_of_default = {handle, install};
    for (const int number : detail::stop_signal_numbers) install(number);
  }

  /// Whether the calling thread would run the handler for this signal.
  static bool is_handled_here(int number) noexcept {
    struct sigaction action = {};
    std::uint64_t blocked = 0;
    detail::system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &blocked, 8);
    return __sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == handle &&
           (blocked & detail::signal_bit(number)) == 0;
  }

 private:
  /// `timeout` signals a program and then its group, and a shell passes a hang-up on. Those are one request.
  static constexpr std::uint64_t echo_ms = 100;

  /// Plain data. A fork copies it, so it counts only in `process`.
  struct request {
    int process, signal, timer;
    bool has_timer, is_taken;
    std::uint64_t began;
  };

  static bool is_stopping() noexcept { return detail::load_acquire(asked.process) == detail::process_id(); }

  static void set_action(int number, void (*from)(int, siginfo_t*, void*),
                         void (*to)(int, siginfo_t*, void*)) noexcept {
    struct sigaction action = {};
    if (__sigaction(number, nullptr, &action) != 0 || action.sa_sigaction != from) return;
    action = {};
    action.sa_sigaction = to;
    action.sa_flags = to != nullptr ? SA_SIGINFO | SA_RESTART | SA_NODEFER : 0;
    __sigaction(number, &action, nullptr);
  }

  /// The first process of a container ignores what it has no handler for.
  static void install(int number) {
    if ((detail::stop_signal_bits() & detail::signal_bit(number)) != 0 && detail::process_id() != 1 && !is_stopping() &&
        static_cast<unsigned>(number) != detail::current_settings().report_signal)
      set_action(number, nullptr, handle);
  }

  static void die_of(int number) noexcept {
    const std::uint64_t default_action[4] = {}, only = detail::signal_bit(number);
    detail::system_call(SYS_rt_sigaction, number, +default_action, 0, 8);
    detail::system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &only, 0, 8);
    detail::system_call(SYS_tgkill, detail::process_id(), detail::thread_id(), number);
  }

  static bool signal_again_in(std::uint64_t milliseconds) noexcept {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = asked.signal;
    event.sigev_value.sival_ptr = &asked;
    if (!asked.has_timer)
      asked.has_timer = detail::system_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &asked.timer) == 0;
    const itimerspec when{{},
                          {static_cast<time_t>(milliseconds / 1000), static_cast<long>(milliseconds % 1000) * 1000000}};
    return asked.has_timer && detail::system_call(SYS_timer_settime, asked.timer, 0, &when, 0) == 0;
  }

  static std::uint64_t elapsed() noexcept { return detail::milliseconds_now() - asked.began; }

  /// After this the process dies with no report.
  static std::uint64_t patience_ms() noexcept {
    const detail::settings& options = detail::current_settings();
    return 2ULL * options.symbolizer_timeout + options.write_timeout + options.stop_timeout;
  }

  /// A thread that ends gives its cache back to the allocator.
  static bool is_in_tenure() noexcept {
    const detail::thread_state* own = detail::this_thread_state();
    return own == nullptr || own->busy || own->internal_depth != 0 || own->is_ending ||
           detail::load_relaxed(own->parked_sp) != 0;
  }

  /// Code that calls the C library past the hooks may have its locks.
  static bool is_in_runtime(std::uintptr_t pc) noexcept {
    detail::loaded_module module{};
    return detail::find_module(pc, module) &&
           (detail::is_runtime_module(module.name) || module.range.contains(detail::address_of(&asked)));
  }

  static void handle(int number, siginfo_t* details, void* given) {
    const detail::errno_keeper keep_errno;
    detail::registry& state = *detail::the_registry();
    const bool is_retry = details->si_code == SI_TIMER && details->si_value.sival_ptr == &asked;
    if (is_stopping() && !is_retry) return elapsed() > echo_ms ? die_of(number) : void();
    if (!is_retry && !is_checked(state)) return die_of(number);
    if (!is_retry && !begin(state, number)) return;
    if (!is_retry && detail::load_acquire(state.process_in_exec) == asked.process) return die_of(number);
    const auto& context = *static_cast<const ucontext_t*>(given);
    const detail::c_library libc{detail::module_range(gnu_get_libc_version()), detail::runtime.libpthread};
    const detail::stopped_thread at =
        detail::state_at_signal(context, detail::address_of(__builtin_frame_address(0)), libc);
    // A program that is always in the C library is most likely copying memory.
    if (is_in_tenure() || detail::load_acquire(state.process_in_final_check) == asked.process ||
        (elapsed() < echo_ms && at.registers.end == 0 && is_in_runtime(detail::pc_at_signal(context)))) {
      // Code that has raised the signal itself must not run on.
      const bool was_raised = details->si_code == SI_TKILL && details->si_pid == asked.process;
      if (!was_raised && elapsed() <= patience_ms() && signal_again_in(1)) return;
      detail::host::write_line(state.options.errors.descriptor(),
                               {"leaks were not checked: the signal came during an allocation or a check"});
      return die_of(number);
    }
    detail::live_frame caller{at.sp, {}};
    if (at.registers.end != 0)
      std::memcpy(caller.registers, detail::pointer_to(at.registers.begin), at.registers.end - at.registers.begin);
    check_and_die(state, &caller);
  }

  static bool is_checked(detail::registry& state) noexcept {
    if (detail::load_acquire(*state.clock) != 0 && state.process != detail::process_id()) return false;  // After vfork.
    if (state.succession != nullptr) state.succession->is_program(state);
    return !state.leaves_out_this_process() && state.options.checks_at_exit();
  }

  /// False if another thread has.
  static bool begin(detail::registry& state, int number) noexcept {
    static int claimed = 0;
    const int process = detail::process_id();
    if (detail::exchange_atomically(claimed, process) == process) return false;
    asked = {0, number, 0, false, false, detail::milliseconds_now()};
    detail::store_release(asked.process, process);
    detail::store_release(
        state.finish_stop, +[] {
          if (is_stopping()) check_and_die(*detail::the_registry(), nullptr);
        });
    return true;
  }

  /// Several threads may come here, since the others go on meanwhile and may call exit.
  static void check_and_die(detail::registry& state, const detail::live_frame* caller) noexcept {
    const detail::cancellation_deferred no_cancellation;
    while (detail::exchange_atomically(asked.is_taken, true)) {
      if (elapsed() > patience_ms()) die_of(asked.signal);
      detail::sleep_microseconds(10000);
    }
    if (is_in_tenure()) return die_of(asked.signal);
    signal_again_in(patience_ms());
    const bool is_started_by_user = !this_run.checks_children() || (this_run.is_first && !membership::is_forked());
    while (is_started_by_user && elapsed() < echo_ms) detail::sleep_microseconds(5000);
    for (const int number : detail::stop_signal_numbers) set_action(number, handle, nullptr);
    detail::restart_in_child(state);
    detail::finish_asked_reports();
    if (!detail::exchange_atomically(state.exit_check_done, true)) {
      detail::on_spare_stack(state.spare_stack, [&] {
        detail::make_final_check(state, 0, detail::check_rules::interrupted, caller,
                                 "a signal stopped the program, so only memory and misuse were judged");
      });
    }
    while (detail::load_acquire(state.process_in_final_check) == asked.process) detail::sleep_microseconds(1000);
    die_of(asked.signal);
  }

  static inline request asked{};
};

// A thread that kills its own process counts on never coming back, so the check must not be another thread's.
TENURE_DETAIL_DEFINE_HOOK(int, kill, pid_t process, int number) {
  TENURE_DETAIL_FORWARDED static detail::hooked_call call{"kill"};
  if (process == detail::process_id() && stop_signals::is_handled_here(number)) return raise(number);
  return static_cast<int>(detail::forward(call, {{process, number}}));
}

/// For the calls that take the allocator's locks and that no other hook sees.
template <class Result, class... Arguments>
Result with_stops_held_back(detail::hooked_call& call, Arguments... arguments) {
  const detail::signals_held_back held(detail::stop_signal_bits());
  return reinterpret_cast<Result (*)(Arguments...)>(call.find())(arguments...);
}

#define TENURE_LOCKING_HOOK(result, name)                           \
  TENURE_DETAIL_DEFINE_HOOK(result, name, long a, long b) {         \
    TENURE_DETAIL_FORWARDED static detail::hooked_call call{#name}; \
    return with_stops_held_back<result>(call, a, b);                \
  }
TENURE_LOCKING_HOOK(long, malloc_trim)
TENURE_LOCKING_HOOK(long, malloc_info)
TENURE_LOCKING_HOOK(long, malloc_stats)
TENURE_LOCKING_HOOK(struct mallinfo, mallinfo)
#if __GLIBC_PREREQ(2, 33)
TENURE_LOCKING_HOOK(struct mallinfo2, mallinfo2)
#endif

__attribute__((constructor(102))) static void watch_stop_signals() {
  const detail::errno_keeper keep_errno;
  if (this_run.has_joined() && !membership::is_left_out()) stop_signals::start();
}

}  // namespace tenure::tool
