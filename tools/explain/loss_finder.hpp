// Follows one block through a rerun, to the event after which nothing could use it.
#pragma once

#include "holders.hpp"
#include "loss.hpp"
#include "rerun.hpp"

namespace tenure::tool::explaining {

/// While a word outside the stacks holds the block, one watchpoint is on it and the program runs freely. Otherwise the
/// block has a keeper, the call that has it in hand, which is stepped for a while and then followed to its return.
/// A local that is never used again keeps nothing.
class loss_finder final : public listener {
 public:
  loss_finder(rerun& run, quarry block) : run_(run), space_(run.space), block_(std::move(block)) {}

  /// Once the run has found the block to be lost.
  [[nodiscard]] const loss& result() const noexcept { return last_; }

  /// The block's class, if a pointer to it has told.
  [[nodiscard]] const std::string& type() const noexcept { return type_; }

  void begin(const trap& stop, address_range block) override;
  void hear(const trap& stop, testimony::news what, address_range block) override;
  void hear_debug(const trap& stop) override;

 private:
  static constexpr unsigned burst = 2000;  // How many steps a new keeper is given.

  struct keeper {
    int thread;
    live_frame call;
    bool has_it;  // Otherwise it has just ended a holder, and may only be handing the block on.
    loss blame;   // If the block ends with it.
    std::optional<local_holder> local;
    std::vector<std::uintptr_t> path;  // What it has been stepped through.
    bool has_given = false;            // It has put the pointer into a caller's frame.
  };

  /// What one thread is made to do: finish a call, and then step.
  struct course {
    int thread = 0;
    unsigned steps = 0;
    live_frame awaited;
    registers previous{};
    bool must_look = false;  // After that call.
  };

  void arm();
  void set_course(const stopped_thread& thread, unsigned steps);
  void skip_call(const registers& now, const registers& previous);
  void look(const trap& stop);
  void sample(const trap& stop);
  void conclude(const trap& stop);

  // In loss_in_memory.cpp.
  bool find_holder(const heap_view& view);
  void settle(const trap& stop, const registers* previous);
  void on_write(const trap& stop, bool is_of_container);
  void end_holder(const trap& stop, loss::kind how, std::uintptr_t freed);

  // In loss_in_calls.cpp.
  void follow(const stopped_thread& thread, bool has_it);
  void lose(const heap_view& view, loss event);
  void find_local(const std::vector<stopped_thread>& threads);
  void adopt(const std::vector<stopped_thread>& threads, const local_holder& local);
  void on_use(const trap& stop, std::uintptr_t address);
  void on_local_written(const trap& stop);
  void on_step(const trap& stop, const registers* previous);
  [[nodiscard]] bool is_in_register(const trap& stop) const;
  [[nodiscard]] bool is_returned(const trap& stop, const keeper& left) const;
  void leave(const trap& stop, bool has_returned);
  void blame(const keeper& last, loss::kind how);

  rerun& run_;
  address_space& space_;
  quarry block_;
  loss last_;
  std::string type_;

  std::optional<memory_holder> held_;
  std::string held_name_;
  std::uintptr_t removed_ = 0;
  std::optional<keeper> keeper_;
  std::vector<local_holder> idle_;     // They had it when the last holder ended, and have not been used since.
  std::vector<std::uintptr_t> stale_;  // The locals that had its address before it was born.
  std::uintptr_t thread_start_ = 0;    // The function of a thread that has been given the block.
  course course_;
  unsigned changes_ = 0;  // Of course.
  struct {
    std::uintptr_t address, by;
  } stored_{};  // The pointer that the step in hand has written, and the instruction.

  unsigned looks_due_ = 0;  // An element is stored before its container has grown to include it.
  unsigned steps_taken_ = 0;
  std::uint64_t patience_ = 1, samples_ = 0;
  clock::duration sampling_time_{}, naming_time_{};
};

}  // namespace tenure::tool::explaining
