// What one scene explains by itself: a cycle, a chain, or an owner whose memory was freed.
#pragma once

#include "scenes.hpp"

namespace tenure::tool::explaining {

struct cycle_shape {
  std::string text;        ///< "Customer::cart -> Cart::owner -> Customer"; empty if no member can be named.
  bool is_strong = false;  ///< Every edge counts a reference, so the cycle is the mistake itself.
};

cycle_shape cycle_in(const scene& lost);

/// "the global server -> Server::cache -> Entry"; empty if nothing can be named.
std::string chain_in(const scene& alive);

/// The calls from the user's innermost one outwards; empty if there is none.
call_stack from_users_call(call_stack stack, const module_shelf& shelf);

}  // namespace tenure::tool::explaining
