// A report as text for a test framework's failure message.
#pragma once

#include <string>
#include <tenure/report.hpp>

namespace tenure::detail {

#if TENURE_TRACK
/// As to_string, but it honours the settings that shape the text, such as `show` and `max_findings`.
std::string configured_text(const report& result);
#else
__attribute__((abi_tag("untracked"))) inline std::string configured_text(const report& result) {
  return to_string(result);
}
#endif

}  // namespace tenure::detail

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/configured_text.ipp>
#endif
