// Remembers one thread's recent captures. A walk depends only on the registers it starts from and the words it reads,
// so if those are as they were, so is the stack. Comparing them is several times faster than walking, since no load
// waits for another.
#pragma once

#include <tenure/detail/stack/call_tree.hpp>

namespace tenure::detail {

struct remembered_walk {
  static constexpr unsigned capacity = 131;  // Makes the size an odd number of cache lines.

  std::uintptr_t pc, sp;
  std::uintptr_t fp;  // 0 if the walk did not use the one that it started with.
  stack_id root, result;
  std::uint32_t limit, count;
  std::uint64_t reads[capacity];  // The low 48 bits of a word, above its distance from `sp` in words.

  __attribute__((no_sanitize("address", "thread"))) TENURE_DETAIL_HOT bool still_holds() const noexcept {
    const auto* stack = pointer_to<const std::uint64_t>(sp);
    std::uint64_t differences = 0;
    for (const std::uint64_t *each = reads, *end = reads + count; each != end; ++each) {
      differences |= stack[*each & 0xffff] << 16 ^ *each;
    }
    return differences >> 16 == 0;
  }
};

/// Writes down what a walk reads. It does nothing if there is nowhere to write, or once it has given up.
class walk_notes {
 public:
  TENURE_DETAIL_HOT walk_notes(remembered_walk* walk, std::uintptr_t sp) noexcept : walk_(walk), sp_(sp) {
    if (walk != nullptr) walk->pc = walk->fp = walk->count = 0;
  }

  TENURE_DETAIL_HOT void give_up() noexcept { walk_ = nullptr; }

  TENURE_DETAIL_HOT void read(std::uintptr_t address, std::uintptr_t word) noexcept {
    if (walk_ == nullptr) return;
    const std::uintptr_t distance = address - sp_;
    if (TENURE_DETAIL_UNLIKELY((distance & ~std::uintptr_t{0xffff * 8}) != 0 || count_ == remembered_walk::capacity))
      return give_up();
    walk_->reads[count_++] = std::uint64_t{word} << 16 | distance / 8;
  }

  /// A saved frame pointer matters only once a frame uses it: most optimised code keeps other things in that register.
  TENURE_DETAIL_HOT void loaded_fp(std::uintptr_t address) noexcept { fp_address_ = address; }
  TENURE_DETAIL_HOT void used_fp(std::uintptr_t fp) noexcept {
    if (fp_address_ != 0) {
      read(fp_address_, fp);
    } else if (walk_ != nullptr) {
      walk_->fp = fp;
    }
  }

  TENURE_DETAIL_HOT stack_id finish(std::uintptr_t pc, stack_id root, unsigned limit, stack_id result) noexcept {
    if (walk_ == nullptr) return result;
    walk_->pc = pc;
    walk_->sp = sp_;
    walk_->root = root;
    walk_->result = result;
    walk_->limit = limit;
    walk_->count = count_;
    return result;
  }

 private:
  remembered_walk* walk_;
  std::uintptr_t sp_, fp_address_ = 0;
  unsigned count_ = 0;
};

/// Different stacks mostly differ in their first return address or their depth. Where they do not, two are kept.
class stack_memo {
 public:
  /// The result of an equal walk, or else 0 and the place for this one.
  __attribute__((no_sanitize("address", "thread"))) TENURE_DETAIL_HOT stack_id find(stack_id root, std::uintptr_t pc,
                                                                                    std::uintptr_t sp,
                                                                                    std::uintptr_t fp, unsigned limit,
                                                                                    remembered_walk*& place) noexcept {
    const std::size_t set = spread(pc ^ std::uint64_t{sp} << 16) >> (64 - set_bits);
    unsigned way = latest_[set];
    for (unsigned tries = 0; tries < 2; ++tries, way ^= 1) {
      place = &walks_[set][way];
      const remembered_walk& walk = *place;
      const bool same_start =
          walk.pc == pc && walk.sp == sp && walk.root == root && walk.limit == limit && (walk.fp == 0 || walk.fp == fp);
      if (tries != 0) latest_[set] = static_cast<std::uint8_t>(way);
      if (TENURE_DETAIL_LIKELY(same_start && walk.still_holds())) return walk.result;
    }
    return 0;
  }

 private:
  static constexpr unsigned set_bits = 7;
  std::uint8_t latest_[1U << set_bits];
  alignas(64) remembered_walk walks_[1U << set_bits][2];
};

}  // namespace tenure::detail
