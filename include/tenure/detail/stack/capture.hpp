// Captures the calling thread's stack into the call tree.
#pragma once

#include <tenure/detail/stack/stack_memo.hpp>

#if __has_include(<boost/stacktrace/safe_dump_to.hpp>)
#if !defined(_GNU_SOURCE) && !defined(BOOST_STACKTRACE_GNU_SOURCE_NOT_REQUIRED)
#define BOOST_STACKTRACE_GNU_SOURCE_NOT_REQUIRED
#endif
#include <boost/stacktrace/safe_dump_to.hpp>
#endif

TENURE_DETAIL_OPEN(detail)

constexpr unsigned deepest_stack = 256;

/// Fills a zeroed array with return addresses, innermost first, and leaves at least one zero.
inline void unwind_portably(std::uintptr_t* frames, std::size_t size) noexcept {
  if (!can_unwind()) return;
#if __has_include(<boost/stacktrace/safe_dump_to.hpp>)
  boost::stacktrace::safe_dump_to(frames, size * sizeof *frames);
#else
  address_range room{address_of(frames), address_of(frames + size - 1)};
  const auto step = [](_Unwind_Context* context, void* argument) -> _Unwind_Reason_Code {
    address_range& left = *static_cast<address_range*>(argument);
    *pointer_to<std::uintptr_t>(left.begin) = _Unwind_GetIP(context);
    return (left.begin += sizeof left.begin) < left.end ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &room);
#endif
}

/// The node for a call of `callee` that returns to `pc`, or 0 if there is no room.
TENURE_DETAIL_INLINED stack_id next_node(call_tree& tree, const call_node* nodes, stack_id callee, std::uintptr_t pc,
                                         unsigned depth) noexcept {
  stack_id id = load_acquire(nodes[callee].caller[0]);
  if (TENURE_DETAIL_LIKELY(nodes[id].pc == pc)) return id;
  id = load_acquire(nodes[callee].caller[1]);
  return nodes[id].pc == pc ? id : tree.caller(callee, pc, depth);
}

/// The stack under the root `id` with these return addresses, up to a 0 among them.
inline stack_id stack_of(call_tree& tree, stack_id id, const std::uintptr_t* calls, std::size_t count) noexcept {
  for (unsigned depth = 0; id != 0 && depth < count && calls[depth] != 0; ++depth) {
    stack_id next = next_node(tree, tree.nodes(), id, calls[depth], depth);
    if ((tree.nodes()[next].rule & call_node::unloadable) != 0) next = tree.current(next, depth);
    if (next == 0) break;
    id = next;
  }
  return id;
}

/// The capture for wherever the tables alone leave doubt: signal frames, code without unwind data.
__attribute__((noinline)) inline stack_id capture_portably(call_tree& tree, stack_id id, std::uintptr_t first_pc,
                                                           unsigned limit) noexcept {
  constexpr unsigned own_frames = 16;
  const errno_keeper keep_errno;
  std::uintptr_t frames[deepest_stack + own_frames + 1] = {};
  // libgcc allocates while it holds the lock for frames that a JIT has registered.
  loaded_module caller{};
  if (!find_module(first_pc, caller) || std::strstr(caller.name, "libgcc_s") == nullptr) {
    unwind_portably(frames, limit + own_frames + 1);
  }
  unsigned first = 0;
  while (first < own_frames && frames[first] != first_pc) ++first;
  if (frames[first] != first_pc) return stack_of(tree, id, &first_pc, 1);

  return stack_of(tree, id, frames + first, limit);
}

TENURE_DETAIL_INLINED std::uintptr_t offset_by(std::uintptr_t address, std::int16_t words) noexcept {
  return address + static_cast<std::uintptr_t>(std::intptr_t{words} * 8);
}

/// Moves `top`, the end of what is known to be readable, towards `wanted`.
__attribute__((noinline)) inline std::uintptr_t readable_up_to(std::uintptr_t top, std::uintptr_t wanted) noexcept {
  constexpr std::uintptr_t largest_frame = 1U << 20;
  while (top < wanted && wanted - top < largest_frame && is_readable(top)) top += 4096;
  return top;
}

/// Walks up to `limit` frames outwards from the caller with these registers, and returns their stack under `root`.
/// Reads nothing outside `stack`. Notes what it read in `place`, if that is not null.
__attribute__((noinline)) TENURE_DETAIL_OPTIMISED inline stack_id walk_stack(call_tree& tree, stack_id root,
                                                                             const origin& from,
                                                                             const address_range& stack, unsigned limit,
                                                                             remembered_walk* place) noexcept {
  const call_node* const nodes = tree.nodes();

  std::uintptr_t pc = from.pc, sp = from.sp, fp = from.fp;
  if (TENURE_DETAIL_UNLIKELY(root == 0)) return 0;
  if (TENURE_DETAIL_UNLIKELY(!has_fast_unwinder || sp == 0)) return capture_portably(tree, root, from.pc, limit);
  // The end of a fibre's stack is not known, so there each further page is probed first.
  const bool probes = !stack.contains(sp);
  std::uintptr_t top = probes ? (sp | 4095) + 1 : stack.end;

  walk_notes notes(place, sp);
  stack_id id = root;
  module_id checked = 0;
  for (unsigned depth = 0;;) {
    stack_id next = next_node(tree, nodes, id, pc, depth);
    unsigned rule = nodes[next].rule;
    if (TENURE_DETAIL_UNLIKELY(rule >= call_node::unloadable)) {
      if (checked == 0 || nodes[next].module != checked) next = tree.current(next, depth);
      checked = nodes[next].module;
      rule = nodes[next].rule & ~call_node::unloadable;
      notes.give_up();
    }
    if (TENURE_DETAIL_UNLIKELY(next == 0)) return id;
    id = next;
    if (TENURE_DETAIL_UNLIKELY(++depth == limit || rule == static_cast<unsigned>(step_rule::outermost)))
      return notes.finish(id);

    const call_node& node = nodes[id];
    std::uintptr_t cfa;
    if (rule == static_cast<unsigned>(step_rule::from_sp)) {
      cfa = offset_by(sp, node.cfa);
    } else {
      cfa = offset_by(fp, node.cfa);
      notes.used_fp(fp);
      if (TENURE_DETAIL_UNLIKELY(rule != static_cast<unsigned>(step_rule::from_fp))) {
        // libgcc would read the code there, and some fibres end their stacks with a made-up address.
        if (node.module == 0 && !(is_readable(pc) && is_readable(pc + 15))) return node.callee;
        if (probes && rule == static_cast<unsigned>(step_rule::realigned)) top = readable_up_to(top, fp + 8);
        const address_range rest{sp, top - 7};
        if (rule != static_cast<unsigned>(step_rule::realigned) || !rest.contains(cfa) || !rest.contains(fp)) break;
        notes.read(cfa, stack_word(cfa));
        notes.loaded_fp(fp);
        cfa = stack_word(cfa);
        fp = stack_word(fp);
      }
      if (TENURE_DETAIL_UNLIKELY(cfa <= sp || offset_by(cfa, node.return_slot) < sp ||
                                 offset_by(cfa, node.fp_slot) < sp))
        break;
    }
    if (TENURE_DETAIL_UNLIKELY(cfa > top) && (!probes || cfa > (top = readable_up_to(top, cfa)))) {
      if (probes) return id;
      break;
    }
    if (node.fp_slot != 0) {
      notes.loaded_fp(offset_by(cfa, node.fp_slot));
      fp = stack_word(offset_by(cfa, node.fp_slot));
    }
    pc = stack_word(offset_by(cfa, node.return_slot));
    notes.read(offset_by(cfa, node.return_slot), pc);
#ifdef __aarch64__
    // XPACLRI strips a pointer authentication code, however wide the kernel has made it.
    __asm__("mov x30, %0\n hint #7\n mov %0, x30" : "+r"(pc) : : "x30");
#endif
    if (TENURE_DETAIL_UNLIKELY(pc == 0)) return id;
    sp = cfa;
  }
  return capture_portably(tree, root, from.pc, limit);
}

TENURE_DETAIL_CLOSE
