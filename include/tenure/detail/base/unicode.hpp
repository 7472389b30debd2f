// Text that may hold any bytes: decoding it, and making it safe to print.
#pragma once

#include <tenure/detail/base/strings.hpp>

TENURE_DETAIL_OPEN(detail)

constexpr char32_t not_a_character = 0x110000;

/// Removes the first UTF-8 character from `text`, which is not empty; or one byte, if that starts no valid character.
inline char32_t take_character(std::string_view& text) noexcept {
  const auto first = static_cast<unsigned char>(text[0]);
  text.remove_prefix(1);
  if (first < 0x80) return first;
  const std::size_t more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
  if (first < 0xc2 || first > 0xf4 || more > text.size()) return not_a_character;
  char32_t code = first & (0x3fU >> more);
  for (std::size_t i = 0; i < more; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return not_a_character;
    code = code << 6 | (next & 0x3fU);
  }
  const bool overlong = (more == 2 && code < 0x800) || (more == 3 && code < 0x10000);
  if (overlong || code >= not_a_character || (code >= 0xd800 && code <= 0xdfff)) return not_a_character;
  text.remove_prefix(more);
  return code;
}

/// As UTF-8. What is not a character becomes U+FFFD.
inline void append_character(std::string& out, char32_t code) {
  if (code == not_a_character) code = 0xfffd;
  unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(more == 0 ? code : (0xff80U >> more | code >> 6 * more));
  while (more-- > 0) out += static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
}

enum class encoding : std::uint8_t { utf8, utf16_little, utf16_big };

/// Removes a byte-order mark, if there is one.
inline encoding take_encoding(std::string_view& bytes) noexcept {
  if (consume(bytes, "\xfe\xff")) return encoding::utf16_big;
  if (consume(bytes, "\xff\xfe")) return encoding::utf16_little;
  consume(bytes, "\xef\xbb\xbf");
  return encoding::utf8;
}

/// Removes all whole characters from `bytes`, and returns them as UTF-8.
inline std::string take_as_utf8(std::string_view& bytes, encoding from) {
  std::string out;
  if (from == encoding::utf8) {
    out = bytes;
    bytes = {};
  }
  const std::size_t high = from == encoding::utf16_big ? 0 : 1;
  const auto unit = [&](std::size_t at) {
    return static_cast<char32_t>((bytes[at + high] & 0xff) << 8 | (bytes[at + 1 - high] & 0xff));
  };
  while (bytes.size() >= 2) {
    const bool leads = unit(0) >> 10 == 0xd800 >> 10;
    if (leads && bytes.size() < 4) break;
    const bool pair = leads && unit(2) >> 10 == 0xdc00 >> 10;
    append_character(out, pair ? 0x10000 + ((unit(0) & 0x3ff) << 10 | (unit(2) & 0x3ff)) : unit(0));
    bytes.remove_prefix(pair ? 4 : 2);
  }
  return out;
}

/// Text that cannot steer a terminal or forge a line: the bytes of control characters, of those that change the
/// direction of writing, and of none become \xNN.
inline std::string printable(std::string_view text) {
  const char *plain = text.data(), *const end = plain + text.size();
  while (plain != end && *plain >= 0x20 && *plain < 0x7f) ++plain;
  std::string out(text.data(), plain);
  text.remove_prefix(out.size());
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t code = take_character(text);
    const std::string_view bytes = before.substr(0, before.size() - text.size());
    const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0) || code == not_a_character;
    if (control || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069)) {
      for (const char byte : bytes) append(out, {"\\x", in_base(static_cast<unsigned char>(byte), 16, 2)});
    } else {
      out.append(bytes.data(), bytes.size());
    }
  }
  return out;
}

TENURE_DETAIL_CLOSE
