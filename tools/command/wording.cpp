#include "wording.hpp"

#include <cstdio>
#include <tenure/detail/base/unicode.hpp>

namespace tenure::tool {

std::string grouped(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const char* unit = "KMGTPE";
  double value = static_cast<double>(bytes) / 1024;
  for (; value >= 1024; ++unit) value /= 1024;
  char text[24];
  std::snprintf(text, sizeof text, "%.*f %ciB", value < 99.95 ? 1 : 0, value, *unit);
  return text;
}

std::string percentage(double part, double whole) {
  char text[24];
  std::snprintf(text, sizeof text, "%.0f%%", whole > 0 ? 100 * part / whole : 0);
  return text;
}

std::string hexadecimal(std::uint64_t number) { return "0x" + detail::in_base(number, 16); }

std::string valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const char* const bytes = text.data();
    const std::size_t size = text.size();
    std::size_t plain = 0;
    while (plain < size && static_cast<unsigned char>(bytes[plain]) < 0x80) ++plain;
    result.append(bytes, plain);
    text.remove_prefix(plain);
    if (!text.empty()) detail::append_character(result, detail::take_character(text));
  }
  return result;
}

std::string base_name(const std::string& path) { return std::string(detail::base_name(path)); }

std::string call_name(const frame& call) {
  if (!call.function.empty()) return call.function;
  if (!call.symbol.empty()) return call.symbol;
  return (call.module.empty() ? "unknown" : base_name(call.module)) + '+' + hexadecimal(call.offset);
}

std::string call_place(const frame& call) {
  if (call.file.empty()) return base_name(call.module);
  return base_name(call.file) + (call.line == 0 ? "" : ':' + std::to_string(call.line));
}

}  // namespace tenure::tool
