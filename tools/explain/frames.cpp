#include "frames.hpp"

#include <dwarf.h>

#include <tenure/detail/symbols/machine_code.hpp>

namespace tenure::tool::explaining {
namespace {

/// Where a DWARF expression says that something is.
struct location {
  std::uintptr_t number;
  bool is_value;  ///< And not its address.
};

class evaluation {
 public:
  evaluation(const address_space& space, const live_frame& call, std::optional<std::uintptr_t> base = {})
      : space_(space), call_(call), base_(base) {}

  /// Nothing for an expression that needs what is not known.
  std::optional<location> run(const Dwarf_Op* step, const Dwarf_Op* end) {
    stack_.clear();
    is_value_ = false;
    for (; step != end; ++step) {
      if (!take(*step)) return {};
    }
    return stack_.empty() ? std::nullopt : std::optional(location{stack_.back(), is_value_});
  }

 private:
  bool push(std::optional<std::uintptr_t> value, std::uintptr_t plus = 0) {
    if (value) stack_.push_back(*value + plus);
    return value.has_value();
  }

  bool push_register(std::uintptr_t number, std::uintptr_t plus = 0) {
    return number < call_.values.size() && push(call_.values[number], plus);
  }

  bool take(const Dwarf_Op& step) {
    const unsigned atom = step.atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return push(atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return push(step.number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) return push_register(atom - DW_OP_breg0, step.number);
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) return is_value_ = push_register(atom - DW_OP_reg0);
    if (atom == DW_OP_regx) return is_value_ = push_register(step.number);
    if (atom == DW_OP_bregx) return push_register(step.number, step.number2);
    if (atom == DW_OP_fbreg) return push(base_, step.number);
    if (atom == DW_OP_call_frame_cfa) return push(call_.top);
    if (atom == DW_OP_stack_value) return is_value_ = true;
    if (stack_.empty()) return false;
    const std::uintptr_t last = stack_.back();
    stack_.pop_back();
    if (atom == DW_OP_plus_uconst) return push(last, step.number);
    if (atom == DW_OP_deref) return push(space_.word_at(last));
    if (stack_.empty()) return false;
    switch (std::uintptr_t& result = stack_.back(); atom) {
      case DW_OP_plus: result += last; break;
      case DW_OP_minus: result -= last; break;
      case DW_OP_and: result &= last; break;
      case DW_OP_shl: result <<= last % 64; break;
      case DW_OP_ge: result = result >= last ? 1 : 0; break;
      default: return false;
    }
    return true;
  }

  const address_space& space_;
  const live_frame& call_;
  std::optional<std::uintptr_t> base_;
  std::vector<std::uintptr_t> stack_;
  bool is_value_ = false;
};

/// Fills in the `top` and `return_to` of `call`, and returns its caller.
std::optional<live_frame> caller_of(const address_space& space, live_frame& call, std::uintptr_t address) {
  const loaded_module in = space.module_at(address);
  Dwarf_Frame* const rules = in.file != nullptr ? in.file->unwinding_at(address - in.bias) : nullptr;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (rules == nullptr || dwarf_frame_cfa(rules, &steps, &count) != 0) return {};
  const std::optional<location> top = evaluation(space, call).run(steps, steps + count);
  if (!top) return {};
  call.top = top->number;
  live_frame caller;
  for (const unsigned number : {3U, 6U, 12U, 13U, 14U, 15U, unsigned{rip}}) {
    Dwarf_Op room[3];
    if (dwarf_frame_register(rules, static_cast<int>(number), room, &steps, &count) != 0) continue;
    if (count == 0 && number != rip) caller.values[number] = call.values[number];
    if (const std::optional<location> saved = evaluation(space, call).run(steps, steps + count))
      caller.values[number] = saved->is_value ? saved->number : space.word_at(saved->number);
  }
  caller.values[rsp] = call.top;
  call.return_to = caller.values[rip].value_or(0);
  caller.place = call.return_to - 1;
  return call.return_to != 0 ? std::optional(caller) : std::nullopt;
}

std::pair<Dwarf_Op*, Dwarf_Op*> expression_at(Dwarf_Die entry, unsigned name, std::uintptr_t address) {
  Dwarf_Attribute attribute;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation_addr(dwarf_attr(&entry, name, &attribute), address, &steps, &count, 1) != 1) return {};
  return {steps, steps + count};
}

/// Of the function that starts at `address`, or that the entry of the global offset table at `address` is for.
std::string symbol_name_at(const address_space& space, std::uintptr_t address) {
  const loaded_module in = space.module_at(address);
  if (in.file == nullptr) return {};
  const detail::symbol_table::symbol* const symbol = space.symbol_at(address);
  return symbol != nullptr && symbol->is_function ? symbol->name : in.file->import_at(address - in.bias);
}

/// Where the call that returns to `resume` went, past any stub; 0 if it went through a pointer.
std::uintptr_t target_of_call(const address_space& space, std::uintptr_t resume) {
  if (const std::uintptr_t slot = detail::slot_called_before(space, resume); space.module_at(slot).file != nullptr)
    return space.word_at(slot);
  const std::string call = detail::bytes_at(space, resume - 5, 5);
  const std::uintptr_t target = resume + detail::operand(std::string_view(call).substr(1));
  return call[0] == '\xe8' && space.module_at(target).file != nullptr ? target : 0;
}

/// The jumps in the function at `start` that lead to the start of another in `wanted`.
std::vector<std::uintptr_t> jumps_from(const address_space& space, std::uintptr_t start, const module* wanted) {
  const auto symbol_at = [&](std::uintptr_t address) {
    const detail::symbol_table::symbol* found = space.symbol_at(address);
    return found != nullptr && found->offset == address - space.module_at(address).bias ? found : nullptr;
  };
  const std::string code = detail::bytes_at(space, start, symbol_at(start) != nullptr ? symbol_at(start)->size : 0);
  std::vector<std::uintptr_t> jumps;
  for (std::size_t at = 0; at + 5 <= code.size(); ++at) {
    if (code[at] != '\xe9') continue;
    std::uintptr_t target = start + at + 5 + detail::operand(std::string_view(code).substr(at + 1));
    if (const std::uintptr_t slot = detail::slot_of_stub(space, target)) target = space.word_at(slot);
    const detail::symbol_table::symbol* const callee =
        space.module_at(target).file == wanted ? symbol_at(target) : nullptr;
    if (callee != nullptr && target != start && !detail::contains(callee->name, ".cold")) jumps.push_back(start + at);
  }
  return jumps;
}

/// A function that has jumped to another has no frame, but its caller's instruction names it. Its line is known if it
/// has only one such jump.
void add_lost_frame(const address_space& space, const live_frame& callee, const live_frame& caller, call_stack& stack) {
  const loaded_module in = space.module_at(caller.place);
  const std::uintptr_t target = in.file != nullptr && in.file->is_users ? target_of_call(space, caller.place + 1) : 0;
  const std::vector<scope>&called = space.scopes_at(target), &running = space.scopes_at(callee.place);
  if (called.empty() || called.back().call.symbol.empty() || detail::is_tenure_frame(called.back().call)) return;
  const frame& entry = called.back().call;
  if (!running.empty() && entry.function == running.back().call.function) return;
  const std::vector<std::uintptr_t> jumps = jumps_from(space, target, space.module_at(callee.place).file);
  if (jumps.size() != 1) {
    stack.push_back(entry);
    stack.back().line = 0;
    return;
  }
  for (const scope& each : space.scopes_at(jumps[0])) stack.push_back(each.call);
}

bool has_users_scope(const address_space& space, const live_frame& call) {
  const std::vector<scope>& scopes = space.scopes_at(call.place);
  return std::any_of(scopes.begin(), scopes.end(), [&](const scope& each) { return space.shelf.is_users(each.call); });
}

}  // namespace

std::size_t first_users(const address_space& space, const std::vector<live_frame>& frames) {
  const auto is_users = [&](const live_frame& call) { return has_users_scope(space, call); };
  return static_cast<std::size_t>(std::find_if(frames.begin(), frames.end(), is_users) - frames.begin());
}

const live_frame* find_call(const std::vector<live_frame>& frames, const live_frame& call) {
  for (const live_frame& each : frames) {
    if (each.top == call.top && each.return_to == call.return_to) return &each;
  }
  return nullptr;
}

std::vector<live_frame> unwind(const address_space& space, const registers& values, std::uintptr_t place) {
  constexpr std::size_t deepest = 256;
  std::vector<live_frame> frames{{values, place}};
  for (std::uintptr_t address = values[rip].value_or(0); frames.size() < deepest; address = frames.back().place) {
    const std::optional<live_frame> caller = caller_of(space, frames.back(), address);
    if (!caller) break;
    frames.push_back(*caller);
  }
  return frames;
}

call_stack named_stack(const address_space& space, const std::vector<live_frame>& frames) {
  call_stack stack;
  for (std::size_t at = 0; at < frames.size(); ++at) {
    if (at != 0) add_lost_frame(space, frames[at - 1], frames[at], stack);
    for (const scope& each : space.scopes_at(frames[at].place)) {
      if (detail::is_tenure_frame(each.call)) continue;
      stack.push_back(each.call);
      stack.back().address = frames[at].place + 1;
    }
  }
  detail::mark_start_up(stack);
  return stack;
}

std::string symbol_entered_at(const address_space& space, std::uintptr_t address) {
  const std::uintptr_t slot = detail::slot_of_stub(space, address);
  return symbol_name_at(space, slot != 0 ? slot : address);
}

std::string symbol_called_by(const address_space& space, const live_frame& caller) {
  const std::uintptr_t slot = detail::slot_called_before(space, caller.place + 1);
  return symbol_name_at(space, slot != 0 ? slot : target_of_call(space, caller.place + 1));
}

bool can_free(const address_space& space, const live_frame& call) {
  const loaded_module in = space.module_at(call.place);
  const detail::symbol_table::symbol* const own = space.symbol_at(call.place);
  const std::string code = own != nullptr ? detail::bytes_at(space, own->offset + in.bias, own->size) : "";
  for (std::size_t at = 0; at + 5 <= code.size(); ++at) {
    // g++ and clang reach a virtual destructor by `call *%rdx`, `call *%rax` or `call *8(%rax)`.
    if (detail::starts_with_one_of(std::string_view(code).substr(at), "\xff\xd2 \xff\xd0 \xff\x50\x08 \xff\x60\x08"))
      return true;
    if (code[at] != '\xe8' && code[at] != '\xe9') continue;
    const std::uintptr_t target =
        own->offset + in.bias + at + 5 + detail::operand(std::string_view(code).substr(at + 1));
    const std::string name = symbol_entered_at(space, target);
    if (detail::starts_with(name, "_Zdl") || detail::contains(name, "free") || detail::contains(name, "destroy"))
      return true;
  }
  return false;
}

bool may_hide_callee(const address_space& space, const live_frame& caller) {
  const std::vector<scope>& scopes = space.scopes_at(caller.place);
  return !scopes.empty() && scopes.back().is_optimised && target_of_call(space, caller.place + 1) == 0;
}

std::vector<local_part> locals_of(const address_space& space, const live_frame& call) {
  std::vector<local_part> parts;
  const std::vector<scope>& scopes = space.scopes_at(call.place);
  const std::optional<Dwarf_Die> function = scopes.empty() ? std::nullopt : scopes.back().function;
  if (!function) return parts;
  const std::uintptr_t address = call.place - space.module_at(call.place).bias;
  const auto [first_step, last_step] = expression_at(*function, DW_AT_frame_base, address);
  const std::optional<location> base = evaluation(space, call).run(first_step, last_step);
  evaluation machine(space, call, base ? std::optional(base->number) : std::nullopt);
  for (std::size_t depth = 0; depth < scopes.size(); ++depth) {
    for (const Dwarf_Die& variable : scopes[depth].variables) {
      std::optional<Dwarf_Die> type = referred(variable, DW_AT_type);
      Dwarf_Word whole = 0;
      if (!type || dwarf_aggregate_size(&*type, &whole) != 0) continue;
      auto [step, end] = expression_at(variable, DW_AT_location, address);
      for (std::uint64_t offset = 0; step < end;) {
        Dwarf_Op* const piece = std::find_if(step, end, [](const Dwarf_Op& each) { return each.atom == DW_OP_piece; });
        const std::uint64_t size = piece != end ? piece->number : whole;
        if (const std::optional<location> found = size >= sizeof address ? machine.run(step, piece) : std::nullopt) {
          parts.push_back({variable, *type, depth, offset, size, found->is_value ? 0 : found->number,
                           found->is_value ? found->number : 0});
        }
        offset += size;
        step = piece != end ? piece + 1 : end;
      }
    }
  }
  return parts;
}

}  // namespace tenure::tool::explaining
