// Finds what points at the followed block.
#pragma once

#include <set>

#include "holder_names.hpp"
#include "scenes.hpp"

namespace tenure::tool::explaining {

/// A word outside the stacks.
struct memory_holder {
  std::uintptr_t address = 0;
  std::uintptr_t vector_end = 0;  ///< For an element of a std::vector, where that keeps its end.
  std::uintptr_t deque = 0;       ///< For one of a std::deque, where that has its first iterator.
  address_range buffer{};         ///< The block of such a container that does not lead to it yet.

  /// The words whose change may take it out of its container; 0 for none.
  [[nodiscard]] std::array<std::uintptr_t, 2> bounds() const noexcept {
    return deque != 0 ? std::array{deque, deque + 4 * sizeof deque} : std::array{vector_end, std::uintptr_t{0}};
  }
};

/// A variable of the user's.
struct local_holder {
  int thread;
  std::size_t frame, scope;
  std::uintptr_t top;      ///< Its frame's.
  std::uintptr_t address;  ///< 0 if it is in a register.
  std::string name, type;
  const void* variable;
  bool is_parameter, is_member;

  /// The same for as long as the variable lives.
  [[nodiscard]] auto key() const { return std::tuple(address != 0 ? address : top, variable); }
};

/// The user's variables and temporaries on a thread's stack, each with the place of its frame, outermost first.
std::vector<std::pair<std::size_t, local_part>> users_objects(const address_space& space, const stopped_thread& thread);

/// The followed block, and those that will be lost in one cycle with it. A pointer to any of them keeps all.
class quarry {
 public:
  quarry(std::set<block_name> members, bool is_stream) : members_(std::move(members)), is_stream_(is_stream) {}

  void begin(address_range block) { ranges_ = {first_ = block}; }
  [[nodiscard]] address_range first() const noexcept { return first_; }
  [[nodiscard]] bool contains(std::uintptr_t word) const noexcept { return is_among(ranges_, word); }

  [[nodiscard]] bool is_in(const registers& values) const noexcept {
    return std::any_of(values.begin(), values.end(), [&](const auto& each) { return contains(each.value_or(0)); });
  }

  /// The first word of `range` that points at it, or 0.
  [[nodiscard]] std::uintptr_t holder_in(const address_space& space, address_range range) const;

  [[nodiscard]] bool is_held_by(const address_space& space, const memory_holder& holder) const;

  /// Takes in the members that have been born since, too.
  std::vector<memory_holder> holders_in(const heap_view& view);

  /// By thread, outermost first.
  [[nodiscard]] std::vector<local_holder> locals_in(const address_space& space,
                                                    const std::vector<stopped_thread>& threads) const;

  /// The class of the block, if it is in no cycle and `pointer` tells.
  [[nodiscard]] std::string class_behind(const address_space& space, const member_path& pointer) const {
    return members_.size() == 1 ? class_pointed_at(space, pointer, first_.end - first_.begin) : "";
  }

  /// Whether all the members are among the view's blocks.
  [[nodiscard]] bool is_whole(const heap_view& view);

 private:
  void gather(const heap_view& view);

  std::set<block_name> members_;
  bool is_stream_;
  address_range first_{};
  std::vector<address_range> ranges_;
};

}  // namespace tenure::tool::explaining
