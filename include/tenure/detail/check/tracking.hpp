// What a wrapper's header includes: the registry's events and, in a header-only tracked build, the check at exit.
#pragma once

#include <tenure/detail/base/mode_note.h>
#include <tenure/detail/base/config.hpp>
#include <tenure/detail/registry/events.hpp>

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/runtime.ipp>
#endif
