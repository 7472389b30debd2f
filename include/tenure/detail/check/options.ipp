#pragma once

#include <tenure/detail/check/tracking.hpp>
#include <tenure/options.hpp>

#if TENURE_TRACK

#include <tenure/detail/registry/registry.hpp>
#include <tenure/detail/settings/parse.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

TENURE_DETAIL_API bool configure(const char* options) noexcept {
  return detail::parse_settings(detail::current_settings(), options);
}

TENURE_DETAIL_END_NAMESPACE

#endif
