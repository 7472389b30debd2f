// The library that `tenure run` preloads.
#define TENURE_DETAIL_NO_MODE_NOTE

#include "../../src/boost_names.hpp"

// After Boost has its settings.
#include <tenure/process.hpp>

#if !TENURE_DETAIL_SANITIZED
#include "exception_state.hpp"
#include "exec_hooks.hpp"
#include "stop_signals.hpp"
#include "witness.hpp"
#endif
