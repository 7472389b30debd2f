// Text from files that may hold any bytes.
#pragma once

#include <string>
#include <string_view>

namespace tenure::tool {

/// Removes the first character from `text`, which is not empty. A byte that is not part of valid UTF-8 gives U+FFFD.
char32_t take_character(std::string_view& text) noexcept;

void append_character(std::string& text, char32_t character);

/// The same text with U+FFFD for each byte that is not part of valid UTF-8.
std::string valid_utf8(std::string_view text);

/// As valid_utf8, with the characters that a terminal would act on spelled out, such as \x1b.
std::string printable(std::string_view text);

}  // namespace tenure::tool
