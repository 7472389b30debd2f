// Defines what <tenure/report.hpp> declares.
#pragma once

#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text.hpp>
#include <tenure/report.hpp>

#if TENURE_TRACK
#include <tenure/detail/symbols/source_file.hpp>
#endif

TENURE_DETAIL_BEGIN_NAMESPACE

TENURE_DETAIL_API std::string to_string(const report& result) {
  detail::text_options options;
#if TENURE_TRACK
  options.read_source = detail::source_file_of;
#endif
  return detail::to_text(result, options);
}

TENURE_DETAIL_API std::string to_string(verdict value) { return detail::join({detail::word_for(value)}); }

TENURE_DETAIL_API std::string to_json(const report& result) { return detail::as_json(result); }

TENURE_DETAIL_END_NAMESPACE
