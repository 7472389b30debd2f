// String building for reports. Streams cost too much to compile, and std::to_string holds a unique symbol, which would
// stop a plugin from being unloaded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tenure/detail/base/config.hpp>

namespace tenure::detail {

constexpr std::size_t not_found = std::string_view::npos;

inline void append(std::string& out, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) out.append(part.data(), part.size());
}

inline std::string join(std::initializer_list<std::string_view> parts) {
  std::string out;
  append(out, parts);
  return out;
}

inline std::string in_base(std::uint64_t value, unsigned base, std::size_t least_digits = 1) {
  char digits[64];
  std::size_t first = sizeof digits;
  for (; value != 0 || sizeof digits - first < least_digits; value /= base) {
    digits[--first] = "0123456789abcdef"[value % base];
  }
  return {digits + first, sizeof digits - first};
}

inline std::string decimal(std::uint64_t value) { return in_base(value, 10); }

/// Rounds to `places` and drops trailing zeros. Unlike printf, it ignores the locale. Not a number gives 0.
inline std::string fraction(double value, unsigned places) {
  std::uint64_t scale = 1;
  for (unsigned i = 0; i < places; ++i) scale *= 10;
  const double size = value < 0 ? -value : value;
  if (!(size < 1e18)) return "0";
  auto whole = static_cast<std::uint64_t>(size);
  const double rest = (size - static_cast<double>(whole)) * static_cast<double>(scale);
  std::uint64_t part = (static_cast<std::uint64_t>(rest * 2) + 1) / 2;
  whole += part / scale;
  part %= scale;
  std::string out = join({value < 0 && whole + part != 0 ? "-" : "", decimal(whole), ".", in_base(part, 10, places)});
  while (out.back() == '0') out.pop_back();
  if (out.back() == '.') out.pop_back();
  return out;
}

/// False unless all of `text` is a number that fits.
inline bool read_decimal(std::string_view text, std::uint64_t& value) noexcept {
  value = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9' || __builtin_mul_overflow(value, 10U, &value) ||
        __builtin_add_overflow(value, digit - '0', &value)) {
      return false;
    }
  }
  return !text.empty();
}

inline bool starts_with(std::string_view text, std::string_view start) noexcept {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(std::string_view text, std::string_view end) noexcept {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

inline bool contains(std::string_view text, std::string_view part) noexcept { return text.find(part) != not_found; }

/// Removes `start` from `text` if it is there.
inline bool consume(std::string_view& text, std::string_view start) noexcept {
  if (!starts_with(text, start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// Removes and returns all before the first `separator`, which is dropped.
inline std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(taken.size() < text.size() ? taken.size() + 1 : taken.size());
  return taken;
}

/// Whether `word` is among `words`, which spaces separate.
inline bool is_one_of(std::string_view word, std::string_view words) noexcept {
  while (!words.empty()) {
    if (take_until(words, ' ') == word) return true;
  }
  return false;
}

inline bool starts_with_one_of(std::string_view text, std::string_view starts) noexcept {
  while (!starts.empty()) {
    if (starts_with(text, take_until(starts, ' '))) return true;
  }
  return false;
}

inline void replace_all(std::string& text, std::string_view part, std::string_view with) {
  for (std::size_t at = text.find(part); at != not_found; at = text.find(part, at + with.size())) {
    text.replace(at, part.size(), with.data(), with.size());
  }
}

inline bool is_blank(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

inline bool is_word_character(char c) noexcept {
  return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

inline std::string_view trimmed(std::string_view text) noexcept {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string_view base_name(std::string_view path) noexcept { return path.substr(path.find_last_of("/\\") + 1); }

/// The size of the valid UTF-8 character that starts `text`, or 0.
inline std::size_t utf8_size(std::string_view text) noexcept {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const std::size_t size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || size > text.size()) return 0;
  std::uint32_t code = first & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  return overlong || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : size;
}

/// Text that cannot steer a terminal or forge a line: control characters, those that change the direction of
/// writing, and invalid bytes become \xNN.
inline std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    std::size_t size = utf8_size(text);
    const bool c1_control = size == 2 && first == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0;
    const std::string_view character = text.substr(0, size);
    const bool reorders = size == 3 && ((character > "\xe2\x80\xa7" && character < "\xe2\x80\xaf") ||
                                        (character > "\xe2\x81\xa5" && character < "\xe2\x81\xaa"));
    if (size == 0 || first < 0x20 || first == 0x7f || c1_control || reorders) {
      append(out, {"\\x", in_base(first, 16, 2)});
      size = 1;
    } else {
      out.append(text.data(), size);
    }
    text.remove_prefix(size);
  }
  return out;
}

/// Adds `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
inline void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto c = static_cast<unsigned char>(text.data()[at]);
    const std::size_t size = c < 0x80 ? 1 : utf8_size(text.substr(at));
    if (size != 0 && c >= 0x20 && c != 0x7f && c != '"' && c != '\\') {
      at += size;
      continue;
    }
    append(out, {text.substr(copied, at - copied), "\\"});
    if (c == '"' || c == '\\') {
      out += static_cast<char>(c);
    } else {
      append(out, {"u", in_base(size == 0 ? 0xfffd : c, 16, 4)});
    }
    copied = ++at;
  }
  append(out, {text.substr(copied), "\""});
}

/// FNV-1a. Findings' ids are made of it, so it must never change.
class text_hash {
 public:
  void add(std::string_view text) noexcept {
    for (const char c : text) add_byte(static_cast<unsigned char>(c));
    add_byte(0);
  }
  void add(std::uint64_t number) noexcept {
    for (unsigned shift = 0; shift < 64; shift += 8) add_byte(number >> shift & 0xff);
  }
  [[nodiscard]] std::uint64_t value() const noexcept { return value_; }

 private:
  void add_byte(std::uint64_t byte) noexcept { value_ = (value_ ^ byte) * 0x100000001b3; }
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace tenure::detail
