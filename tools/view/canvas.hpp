// A grid of characters, so that the picture is drawn without a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenure::tool {

enum class ink : std::uint8_t { plain, faint, strong, young, old, pinned, other_site, first_site };

/// The number of inks from first_site on.
constexpr unsigned site_inks = 7;

struct style {
  style(tool::ink colour = tool::ink::plain, bool swap = false) : ink(colour), inverse(swap) {}
  tool::ink ink;
  bool inverse;
};

class canvas {
 public:
  struct spot {
    char32_t character = U' ';  ///< 0 in the second column of a wide character.
    tool::style style;
    char32_t accent = 0;  ///< A combining character.
  };

  canvas(int width, int height);

  /// Whatever falls outside is left out.
  void put(int column, int row, char32_t character, style look = {});

  /// Writes any bytes as harmless text, in at most `room` columns. Returns the column after it.
  int write(int column, int row, std::string_view text, style look = {}, int room = 10000);

  [[nodiscard]] int width() const noexcept { return width_; }
  [[nodiscard]] int height() const noexcept { return height_; }
  [[nodiscard]] const spot& at(int column, int row) const { return spots_[index(column, row)]; }

  /// The rows as lines of UTF-8, without styles.
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::size_t index(int column, int row) const {
    const int place = row * width_ + column;
    return static_cast<std::size_t>(place);
  }

  int width_, height_;
  std::vector<spot> spots_;
};

}  // namespace tenure::tool
