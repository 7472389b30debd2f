// String building for reports. Streams cost too much to compile, and std::to_string holds a unique symbol, which would
// stop a plugin from being unloaded.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tenure/detail/base/config.hpp>
#include <vector>

TENURE_DETAIL_OPEN(detail)

constexpr std::size_t not_found = std::string_view::npos;

inline void append(std::string& out, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) out.append(part.data(), part.size());
}

inline std::string join(std::initializer_list<std::string_view> parts) {
  std::string out;
  append(out, parts);
  return out;
}

inline void add_once(std::vector<std::string>& lines, std::string_view line) {
  for (const std::string& each : lines) {
    if (line == each) return;
  }
  lines.push_back(join({line}));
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
inline bool read_number(std::string_view text, std::uint64_t& value, unsigned base = 10) noexcept {
  value = 0;
  for (const char digit : text) {
    const std::size_t more = std::string_view("0123456789abcdef", base).find(digit);
    if (more == not_found || value > (UINT64_MAX - more) / base) return false;
    value = value * base + more;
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

/// How many of `words`, which spaces separate, come before `word`: all of them if it is none.
inline unsigned place_among(std::string_view word, std::string_view words) noexcept {
  unsigned place = 0;
  while (!words.empty() && take_until(words, ' ') != word) ++place;
  return place;
}

inline bool is_one_of(std::string_view word, std::string_view words) noexcept {
  return place_among(word, words) != place_among(" ", words);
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

/// Text that needs no allocation. It is cut short, and says so, when it does not fit.
template <std::size_t Room>
struct bounded_text {
  char data[Room] = {};
  unsigned size = 0;
  bool cut = false;

  void add(std::initializer_list<std::string_view> parts) noexcept {
    for (const std::string_view part : parts) {
      for (const char c : part) {
        cut = size + 1 == Room;
        if (!cut) data[size++] = c;
      }
    }
    data[size] = '\0';
  }

  void add(std::uint64_t number) noexcept {
    if (number >= 10) add(number / 10);
    add({{&"0123456789"[number % 10], 1}});
  }
};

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
  std::uint64_t value() const noexcept { return value_; }

 private:
  void add_byte(std::uint64_t byte) noexcept { value_ = (value_ ^ byte) * 0x100000001b3; }
  std::uint64_t value_ = 0xcbf29ce484222325;
};

inline std::uint64_t hash_of(std::string_view text) noexcept {
  text_hash hash;
  hash.add(text);
  return hash.value();
}

TENURE_DETAIL_CLOSE
