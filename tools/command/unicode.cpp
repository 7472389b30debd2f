#include "unicode.hpp"

#include <cstdio>

namespace tenure::tool {

char32_t take_character(std::string_view& text) noexcept {
  constexpr char32_t replacement = 0xfffd;
  constexpr char32_t least[] = {0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (first < 0x80) return first;
  const std::size_t more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
  if (first < 0xc0 || first > 0xf4 || text.size() < more) return replacement;
  char32_t character = first & (0x3fU >> more);
  for (std::size_t at = 0; at < more; ++at) {
    const auto next = static_cast<unsigned char>(text[at]);
    if ((next & 0xc0U) != 0x80) return replacement;
    character = character << 6U | (next & 0x3fU);
  }
  if (character < least[more] || character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
    return replacement;
  text.remove_prefix(more);
  return character;
}

void append_character(std::string& text, char32_t character) {
  constexpr unsigned marks[] = {0, 0xc0, 0xe0, 0xf0};
  unsigned more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text += static_cast<char>(marks[more] | character >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80U | (character >> (6 * more) & 0x3fU));
}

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
    if (!text.empty()) append_character(result, take_character(text));
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t each = take_character(text);
    const bool control = each < 0x20 || (each >= 0x7f && each < 0xa0);
    const bool reorders = (each >= 0x2028 && each <= 0x202e) || (each >= 0x2066 && each <= 0x2069);
    if (control || reorders) {
      char spelled[12];
      std::snprintf(spelled, sizeof spelled, control ? "\\x%02x" : "\\u%04x", static_cast<unsigned>(each));
      result += spelled;
    } else {
      append_character(result, each);
    }
  }
  return result;
}

}  // namespace tenure::tool
