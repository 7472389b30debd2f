// The library that `tenure run` preloads.
#define TENURE_DETAIL_NO_MODE_NOTE

#include <dlfcn.h>

// A sanitizer starts with look-ups that fail. Their error must be freed before the hooks make look-ups of their own,
// during which they see no free. The first call only reads it.
__attribute__((constructor(101))) static void drop_loader_error() {
  dlerror();
  dlerror();
}

#include "../../src/boost_names.hpp"

// After Boost has its settings.
#include <tenure/process.hpp>

#if !TENURE_DETAIL_SANITIZED
#include "exception_state.hpp"
#include "exec_hooks.hpp"
#endif
