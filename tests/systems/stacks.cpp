// On AArch64, every function here signs its return address before it saves it.
#include <csignal>

#include "../process/scenario.hpp"

NOINLINE static void inner(bool fixed) { lose_block(fixed); }
NOINLINE static void outer(bool fixed) { inner(fixed); }

/// Whether the return address that this call saved has a code in it. One in 128 codes is zero.
NOINLINE static bool saves_signed_return() {
  return static_cast<void**>(__builtin_frame_address(0))[1] != __builtin_return_address(0);
}

SCENARIO(signs_returns) {
  EXPECT(saves_signed_return() || saves_signed_return() || saves_signed_return() || saves_signed_return());
}

SCENARIO(nested_calls) { outer(fixed); }

SCENARIO(nested_calls_in_handler) {
  static bool is_fixed;
  is_fixed = fixed;
  std::signal(SIGUSR1, [](int) { outer(is_fixed); });
  std::raise(SIGUSR1);
}
