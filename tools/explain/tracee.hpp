// A process under ptrace, with hardware watchpoints. Only x86-64 has them here.
#pragma once

#include <sys/types.h>

#include "frames.hpp"

namespace tenure::tool::explaining {

struct watchpoint {
  enum class kind : std::uint8_t { none, execute, write, access };
  kind on = kind::none;
  std::uintptr_t address = 0;  ///< Of a word, unless it is an instruction's.
  pid_t thread = 0;            ///< 0 is all.
};

struct trap {
  enum class cause : std::uint8_t {
    news,   ///< The witness has stopped.
    debug,  ///< A step is done, or watchpoints have fired.
    exec,
    tick,  ///< A signal has interrupted the wait.
    end,
  };
  cause why;
  pid_t thread = 0;
  registers values{};
  unsigned fired = 0;  ///< A bit for each watchpoint.
};

/// Stops only the threads that it must. The destructor kills the process and its group.
class tracee {
 public:
  static constexpr unsigned watchpoint_count = 4;

  /// Runs `body`, which execs, in a child. Throws failure if the child cannot be traced.
  explicit tracee(const std::function<void()>& body);
  tracee(const tracee&) = delete;
  tracee& operator=(const tracee&) = delete;
  ~tracee();

  [[nodiscard]] std::size_t thread_count() const noexcept { return threads_.size(); }

  /// They take effect when the process goes on. One that has watched a word cannot watch an instruction.
  std::array<watchpoint, watchpoint_count> watchpoints{};
  pid_t stepping = 0;  ///< The thread that runs one instruction at a time, or 0.

  /// Lets the process go on until the next trap.
  trap next();

  /// Stops all threads, and returns their registers.
  std::map<pid_t, registers> freeze();

  /// Tries one on `thread`, which is stopped.
  static bool has_watchpoints(pid_t thread);

  /// Its thread-local variables end here.
  static std::uintptr_t thread_pointer(pid_t thread);

  std::size_t copy(void* to, std::uintptr_t from, std::size_t size) const;
  void write(std::uintptr_t address, std::uint64_t word) const;

  /// A file in /proc of the thread that stopped last.
  [[nodiscard]] std::string read_proc(const char* name) const;

  /// Whether a thread is waiting in a read of descriptor 0.
  [[nodiscard]] bool waits_for_input() const;

 private:
  struct thread_state {
    bool is_stopped = false;
    std::optional<std::uint64_t> own_mask;                     // Of signals, while it is stepped.
    int signal = 0;                                            // To deliver when it goes on.
    std::array<std::uintptr_t, watchpoint_count + 1> armed{};  // The addresses, and the control register.
  };

  void note(pid_t thread, int status);
  void hold_signals(pid_t thread, thread_state& state) const;
  void resume();
  [[nodiscard]] std::array<std::uintptr_t, watchpoint_count + 1> wanted_for(pid_t thread) const;

  pid_t process_ = 0, latest_ = 0;
  std::map<pid_t, thread_state> threads_;
  std::vector<trap> pending_;
  bool has_ended_ = false;
};

}  // namespace tenure::tool::explaining
