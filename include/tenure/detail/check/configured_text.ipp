#pragma once

#include <tenure/detail/check/configured_text.hpp>
#include <tenure/detail/registry/registry.hpp>
#include <tenure/detail/report/text.hpp>

namespace tenure::detail {

TENURE_DETAIL_API std::string configured_text(const report& result) {
  return to_text(result, text_options_for(current_settings()));
}

}  // namespace tenure::detail
