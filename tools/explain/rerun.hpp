// A later run of the program, traced, in which the witness follows one block.
#pragma once

#include <chrono>

#include "scenes.hpp"
#include "tracee.hpp"

namespace tenure::tool::explaining {

using clock = std::chrono::steady_clock;

/// Adds the time of its life to a total.
struct stopwatch {
  clock::duration& total;
  clock::time_point start = clock::now();
  ~stopwatch() { total += clock::now() - start; }
};

/// Whether work that only improves an answer may go on, after it has taken `spent`.
inline bool can_afford(clock::duration spent) noexcept { return spent < std::chrono::milliseconds(250); }

/// Hears of a rerun from the birth of its block.
class listener {
 public:
  virtual ~listener() = default;
  /// Comes again if the block is freed and another takes its place.
  virtual void begin(const trap& stop, address_range block) = 0;
  virtual void hear(const trap& stop, testimony::news what, address_range block) = 0;
  virtual void hear_debug(const trap& stop) = 0;
};

struct rerun_plan {
  /// Execs the program. Its argument is the witness's task.
  std::function<void(const std::string&)> start;
  /// Is called some ten times a second. Throws failure to give up.
  std::function<void(const tracee&)> tick;
};

class rerun {
 public:
  rerun(const rerun_plan& plan, module_shelf& shelf, block_name first);

  /// True if a check found the block to be lost. The program is left to end by itself, so that it cleans up.
  bool run(listener& follower);

  tracee process;
  address_space space;
  bool has_watchpoints = false;

  /// The calls of the thread that stopped. Only the last watchpoint may be on an instruction.
  std::vector<live_frame> frames_at(const trap& stop);

  /// Stops every thread. Without the block at `freed`, if any.
  heap_view look(const trap& stop, std::uintptr_t freed = 0);

  /// Asks for news when the block with the word at `holder` is released, and of one in `patience` other calls.
  void subscribe(std::uintptr_t holder, std::uint64_t patience);

 private:
  const rerun_plan& plan_;
  std::uintptr_t mailbox_ = 0;
  std::pair<std::uintptr_t, std::uint64_t> subscription_;
  std::vector<testimony::site> sites_;
};

}  // namespace tenure::tool::explaining
