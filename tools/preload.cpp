// The library that `tenure run` preloads.
#define TENURE_DETAIL_NO_MODE_NOTE

#include "../src/boost_names.hpp"

// After Boost has its settings.
#include <tenure/process.hpp>

#if !TENURE_DETAIL_SANITIZED
TENURE_DETAIL_OPEN(detail)

/// Such a program has run no destructor, so a check would cry wolf. But `tenure run` must not seem to have passed it.
inline long on_sudden_exit(hooked_call& call, const origin&, const any_arguments& with) {
  const registry* state = the_registry();
  if (state != nullptr && state->only_process == process_id() && state->options.check_at_exit &&
      !state->exit_check_done) {
    host::write_line(state->options.error_descriptor,
                     {"leaks were not checked: the program ended without calling exit"});
  }
  return forward(call, with);
}

TENURE_DETAIL_GENERIC_HOOK(_exit, on_sudden_exit)
TENURE_DETAIL_GENERIC_HOOK(_Exit, on_sudden_exit)
TENURE_DETAIL_GENERIC_HOOK(quick_exit, on_sudden_exit)

TENURE_DETAIL_CLOSE
#endif
