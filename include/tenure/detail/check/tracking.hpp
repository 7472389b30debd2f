// Ties a source file to the runtime, which a header-only build compiles here. Test adapters need this as C++11.
#pragma once

#include <tenure/detail/base/mode_note.h>

#include <tenure/detail/base/config.hpp>

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/runtime.ipp>
#elif TENURE_TRACK && defined(TENURE_DETAIL_RUNTIME_LINKED)
TENURE_DETAIL_OPEN(detail)

void join_runtime() noexcept;

// Takes the runtime out of its archive even if nothing else here calls it, since the check at exit is in there.
__attribute__((constructor(101))) static void join_runtime_from_this_file() { join_runtime(); }

TENURE_DETAIL_CLOSE
#endif
