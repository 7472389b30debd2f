// tenure::report, the result of every check, and the ways to print it.
#pragma once

#include <iosfwd>
#include <string>
#include <tenure/detail/base/config.hpp>
#include <tenure/detail/report/value.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Everything in the report, as the check at exit would print it, without colour. Ends in a newline.
[[nodiscard]] std::string to_string(const report& result);

/// "clean", "failed", "incomplete" or "not_checked".
[[nodiscard]] std::string to_string(verdict value);

/// The report in the format that docs/formats.md describes.
[[nodiscard]] std::string to_json(const report& result);

/// Writes to_string(result).
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const report& result) {
  return out << to_string(result).c_str();
}

/// Writes to_string(value).
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, verdict value) {
  return out << to_string(value).c_str();
}

TENURE_DETAIL_END_NAMESPACE

#if __cplusplus >= 202002L && __has_include(<format>)
#include <format>
#endif
#ifdef __cpp_lib_format
/// Formats to_string(value). It is a partial specialisation, so a program's own formatter still wins.
template <class Value>
requires std::same_as<Value, tenure::report> || std::same_as<Value, tenure::verdict>
struct std::formatter<Value, char> : std::formatter<std::string_view> {
  auto format(const Value& value, auto& context) const {
    return std::formatter<std::string_view>::format(tenure::to_string(value), context);
  }
};
#endif

// A report can be printed with tracking off too.
#ifndef TENURE_SEPARATE_COMPILATION
#include <tenure/detail/report/report.ipp>
#endif
