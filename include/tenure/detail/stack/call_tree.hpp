// Every distinct stack, as a tree of return addresses that grows from the innermost call outwards. A stack's id is its
// outermost node, so a capture hashes and copies nothing. Nodes never change, so threads share them without contention.
#pragma once

#include <tenure/detail/stack/module_table.hpp>
#include <tenure/detail/stack/unwind_table.hpp>

TENURE_DETAIL_OPEN(detail)

/// Fits in 24 bits. 0 is the empty stack.
using stack_id = std::uint32_t;

struct call_node {
  std::uintptr_t pc;   // In a root, the label's text.
  stack_id caller[2];  // The first two callers that were seen. Others are in the hash table.
  std::int16_t cfa, return_slot, fp_slot;
  module_id module;
  std::uint32_t callee : 24;  // 0 in a root.
  std::uint32_t rule : 8;     // A step_rule, plus `unloadable`.
  stack_id next_in_bucket;

  /// Another library may come to lie at `pc`, so each capture must check `module`.
  static constexpr unsigned unloadable = 0x80;
};

/// Takes no lock, so a signal handler may use it. Two threads may add one node twice; reports merge equal stacks.
class call_tree {
 public:
  /// Reserves as much of `megabytes` as the system allows.
  void start(unsigned megabytes) noexcept {
    std::size_t count = std::size_t{megabytes < 512 ? megabytes : 512} * (1 << 20) / sizeof(call_node);
    while (count > spare && (nodes_ = static_cast<call_node*>(map_pages(count * sizeof(call_node)))) == nullptr)
      count /= 4;
    capacity_ = nodes_ != nullptr ? static_cast<stack_id>(count) : spare;
    if (nodes_ == nullptr) nodes_ = spare_nodes_;
  }

  TENURE_DETAIL_INLINED const call_node* nodes() const noexcept { return nodes_; }
  const module_table& modules() const noexcept { return modules_; }
  module_table& modules() noexcept { return modules_; }
  const char* intern(const char* text, std::size_t size) noexcept { return texts_.intern(memory_, text, size); }

  /// Whether some stack was cut short for want of room.
  bool shortened() const noexcept { return load_relaxed(shortened_); }

  /// The root of all stacks that begin with the call named `label`, which is empty for a wrapper. 0 if there is no
  /// room.
  stack_id root(const char* label) noexcept {
    const std::uintptr_t text = address_of(texts_.intern(memory_, label));
    if (text == 0) return 0;
    const stack_id known = find_in_bucket(0, text, nullptr);
    return known != 0 ? known : add(0, text, 0, {});
  }

  /// The node for a call of `callee` that returns to `pc`, which may be of a library that was there before.
  /// `depth` is the callee's. 0 if there is no room.
  __attribute__((noinline)) stack_id caller(stack_id callee, std::uintptr_t pc, unsigned depth) noexcept {
    const stack_id known = find_in_bucket(callee, pc, nullptr);
    return known != 0 ? known : add_call(callee, pc, depth, modules_.at(pc - 1, 0, memory_, texts_));
  }

  /// `id` if its module is still the one at its address, or else its twin in the module that is there now.
  __attribute__((noinline)) stack_id current(stack_id id, unsigned depth) noexcept {
    const call_node& node = nodes_[id];
    const module_id now = modules_.at(node.pc - 1, node.module, memory_, texts_);
    if (now == node.module) return id;
    const stack_id known = find_in_bucket(node.callee, node.pc, &now);
    return known != 0 ? known : add_call(node.callee, node.pc, depth, now);
  }

 private:
  static constexpr unsigned bucket_bits = 18, step_bits = 13, spare = 512, short_depth = 8;

  stack_id& bucket(stack_id callee, std::uintptr_t pc) noexcept {
    // Most programs have few stacks: those of the first nodes share a small part of the table, which stays in cache.
    return buckets_[spread(pc + (std::uint64_t{callee} << 32)) >> (callee < 8192 ? 64 - 13 : 64 - bucket_bits)];
  }

  stack_id find_in_bucket(stack_id callee, std::uintptr_t pc, const module_id* module) noexcept {
    for (stack_id id = load_acquire(bucket(callee, pc)); id != 0; id = nodes_[id].next_in_bucket) {
      const call_node& node = nodes_[id];
      if (node.pc == pc && node.callee == callee && (module == nullptr || node.module == *module)) return id;
    }
    return 0;
  }

  stack_id add_call(stack_id callee, std::uintptr_t pc, unsigned depth, module_id module) noexcept {
    // The last eighth is kept for inner frames, so that a new site still gets a short stack.
    if (load_relaxed(count_) + 1 >= capacity_ - (depth < short_depth ? 128 : capacity_ / 8 + 128)) {
      store_relaxed(shortened_, true);
      return 0;
    }
    stack_id& cached = steps_[spread(pc) >> (64 - step_bits)];
    const call_node& twin = nodes_[load_acquire(cached)];
    const auto twin_rule = static_cast<step_rule>(twin.rule & ~call_node::unloadable);
    const stack_id id =
        add(callee, pc, module,
            twin.pc == pc && twin.module == module ? unwind_step{twin_rule, twin.cfa, twin.return_slot, twin.fp_slot}
                                                   : decode(modules_[module].loaded, pc));
    store_release(cached, id);
    return id;
  }

  static unwind_step decode(const loaded_module& module, std::uintptr_t pc) noexcept {
    if (!has_fast_unwinder || module.unwind_index == 0) return {};
    // For a program with gaps between its segments, the loader gives only the range of the code.
    const address_range bounds =
        module.range.contains(module.unwind_index) ? module.range : address_range{1, ~std::uintptr_t{0}};
    return decode_step(bounds, module.unwind_index, pc - 1);  // A call that never returns may end its function.
  }

  stack_id add(stack_id callee, std::uintptr_t pc, module_id module, unwind_step step) noexcept {
    if (load_relaxed(count_) >= capacity_) return 0;
    const stack_id id = add_atomically(count_, 1);
    if (id >= capacity_) return 0;
    const unsigned rule = static_cast<unsigned>(step.rule) | (modules_[module].permanent ? 0 : call_node::unloadable);
    call_node& node = nodes_[id];
    node = {pc, {}, step.cfa, step.return_slot, step.fp_slot, module, callee & 0xffffff, rule & 0xff, 0};
    const bool plain = callee != 0 && (rule & call_node::unloadable) == 0;
    if (plain && link(callee, id)) return id;
    stack_id& head = bucket(callee, pc);
    do {
      node.next_in_bucket = load_acquire(head);
    } while (!replace_if(head, node.next_in_bucket, id));
    if (callee != 0 && !plain) link(callee, id);  // Also in the table, where current() looks for it.
    return id;
  }

  bool link(stack_id callee, stack_id id) noexcept {
    return replace_if(nodes_[callee].caller[0], 0, id) || replace_if(nodes_[callee].caller[1], 0, id);
  }

  call_node* nodes_;
  stack_id capacity_;
  alignas(64) stack_id count_;
  bool shortened_;
  arena memory_;
  text_table texts_;
  module_table modules_;
  stack_id steps_[1U << step_bits];  // By address, a node that has its step already.
  stack_id buckets_[1U << bucket_bits];
  call_node spare_nodes_[spare];
};

TENURE_DETAIL_CLOSE
