// A stopped thread's calls, and the variables in them.
#pragma once

#include <array>

#include "address_space.hpp"

namespace tenure::tool::explaining {

/// x86-64's, by DWARF's numbers. A caller has only those that a call preserves.
using registers = std::array<std::optional<std::uintptr_t>, 17>;
enum register_number : unsigned { rax = 0, rdx = 1, rcx = 2, rsi = 4, rdi = 5, rsp = 7, rip = 16 };

/// One real call.
struct live_frame {
  registers values;
  std::uintptr_t place = 0;  ///< An address in the instruction that it is at.
  std::uintptr_t top = 0;    ///< The stack pointer once it has returned; 0 if that is not known.
  std::uintptr_t return_to = 0;
};

/// Innermost first. `place` is for the first: a watchpoint stops a thread after the instruction that matters.
std::vector<live_frame> unwind(const address_space& space, const registers& values, std::uintptr_t place);

/// The place of the user's innermost call, or the number of frames.
std::size_t first_users(const address_space& space, const std::vector<live_frame>& frames);

/// Null once `call` has ended.
const live_frame* find_call(const std::vector<live_frame>& frames, const live_frame& call);

/// With names, inlined calls and tail calls.
call_stack named_stack(const address_space& space, const std::vector<live_frame>& frames);

/// The function that starts at `address`, or that the stub there leads to.
std::string symbol_entered_at(const address_space& space, std::uintptr_t address);

/// Empty if the call went through a pointer.
std::string symbol_called_by(const address_space& space, const live_frame& caller);

/// Whether its function has a call that frees memory or runs a virtual destructor.
bool can_free(const address_space& space, const live_frame& call);

/// Whether it has called through a pointer in optimised code, where a function that ends in a jump leaves no trace.
bool may_hide_callee(const address_space& space, const live_frame& caller);

/// A part of a variable: `size` bytes at `address`, or else a word that is in no memory.
struct local_part {
  Dwarf_Die variable, type;
  std::size_t scope;  ///< Its function's place among those at the frame's address.
  std::uint64_t offset, size;
  std::uintptr_t address, value;
};

std::vector<local_part> locals_of(const address_space& space, const live_frame& call);

}  // namespace tenure::tool::explaining
