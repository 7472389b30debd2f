#include "canvas.hpp"

#include <algorithm>
#include <cwchar>
#include <tenure/detail/base/unicode.hpp>

namespace tenure::tool {

canvas::canvas(int width, int height) : width_(std::clamp(width, 1, 2000)), height_(std::clamp(height, 1, 1000)) {
  spots_.resize(index(0, height_));
}

void canvas::put(int column, int row, char32_t character, style look) {
  if (column >= 0 && column < width_ && row >= 0 && row < height_) spots_[index(column, row)] = {character, look};
}

int canvas::write(int column, int row, std::string_view text, style look, int room) {
  const int end = std::min(width_, column + room);
  const std::string harmless = detail::printable(text);
  for (std::string_view rest = harmless; !rest.empty();) {
    const char32_t character = detail::take_character(rest);
    const int columns = wcwidth(static_cast<wchar_t>(character));
    if (columns == 0) {
      if (column > 0 && column <= width_ && row >= 0 && row < height_)
        spots_[index(column - 1, row)].accent = character;
      continue;
    }
    if (column + std::max(columns, 1) > end) break;
    put(column++, row, columns < 0 ? U'?' : character, look);
    if (columns == 2) put(column++, row, 0, look);
  }
  return column;
}

std::string canvas::text() const {
  std::string lines;
  for (int row = 0; row < height_; ++row) {
    for (int column = 0; column < width_; ++column) {
      if (at(column, row).character != 0) detail::append_character(lines, at(column, row).character);
      if (at(column, row).accent != 0) detail::append_character(lines, at(column, row).accent);
    }
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

}  // namespace tenure::tool
