// Settings from code. docs/options.md lists them.
#pragma once

#include <tenure/detail/base/config.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Applies `options`, written as in TENURE_OPTIONS, over what the environment set. An unknown or malformed key gives
/// one line on stderr and false; the other keys still apply. Call it before other threads use tenure. With tracking off
/// it does nothing and returns true.
#if TENURE_TRACK
bool configure(const char* options) noexcept;
#else
__attribute__((abi_tag("untracked"))) inline bool configure(const char* /*options*/) noexcept { return true; }
#endif

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/options.ipp>
#endif
