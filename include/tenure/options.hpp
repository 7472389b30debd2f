// Settings from code. docs/options.md lists them.
#pragma once

#include <tenure/detail/base/config.hpp>

#if TENURE_TRACK
#include <tenure/detail/check/tracking.hpp>
#endif

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {
bool apply_options(const char* options) noexcept;
}

/// Applies `options`, written as in TENURE_OPTIONS, over what the environment set. An unknown or malformed key gives
/// one line on stderr and false; the other keys still apply. Call it before other threads use tenure. With tracking off
/// it does nothing and returns true.
TENURE_DETAIL_BY_MODE inline bool configure(const char* options) noexcept {
  return TENURE_TRACK == 0 || TENURE_DETAIL_IF_TRACKED(detail::apply_options(options));
}

TENURE_DETAIL_END_NAMESPACE
