#pragma once

#include <tenure/detail/check/tracking.hpp>
#include <tenure/options.hpp>

#if TENURE_TRACK

#include <tenure/detail/registry/registry.hpp>
#include <tenure/detail/settings/parse.hpp>

namespace tenure {

TENURE_DETAIL_API bool configure(const char* options) noexcept {
  return detail::parse_settings(detail::current_settings(), options);
}

}  // namespace tenure

#endif
