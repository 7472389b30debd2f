// Blocks signals past the C library, which would leave out its own and alarm a sanitizer in a child. Linux only.
#pragma once

#include <csignal>

#include <tenure/detail/os/system.hpp>

#ifdef __linux__
TENURE_DETAIL_OPEN(detail)

/// None for 0.
inline std::uint64_t signal_bit(int number) noexcept { return number != 0 ? std::uint64_t{1} << (number - 1) : 0; }

/// Those by which a server is asked to stop.
constexpr int stop_signal_numbers[] = {SIGHUP, SIGINT, SIGTERM};

inline std::uint64_t stop_signal_bits() noexcept {
  std::uint64_t bits = 0;
  for (const int number : stop_signal_numbers) bits |= signal_bit(number);
  return bits;
}

/// With these blocked no handler runs, but Ctrl-C or SIGTERM still ends a program that has none for it.
inline std::uint64_t all_but_default_stops() noexcept {
  std::uint64_t signals = ~std::uint64_t{0};
  for (const int number : stop_signal_numbers) {
    struct sigaction action = {};
    if (system_call(SYS_rt_sigaction, number, 0, &action, 8) == 0 && action.sa_handler == SIG_DFL)
      signals &= ~signal_bit(number);
  }
  return signals;
}

/// While one lives, its signals wait in this thread and in what that starts.
class signals_held_back {
 public:
  explicit signals_held_back(std::uint64_t signals) noexcept : held_(signals) {
    std::uint64_t before = 0;
    if (held_ != 0) system_call(SYS_rt_sigprocmask, SIG_BLOCK, &held_, &before, 8);
    held_ &= ~before;
  }
  signals_held_back(const signals_held_back&) = delete;
  signals_held_back& operator=(const signals_held_back&) = delete;
  ~signals_held_back() {
    if (held_ != 0) system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &held_, 0, 8);
  }

 private:
  std::uint64_t held_;
};

TENURE_DETAIL_CLOSE
#endif
