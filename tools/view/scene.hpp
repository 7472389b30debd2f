// What the parts of the picture share: the frame, the user's choices, and each site's letter and colour.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "../command/recording.hpp"
#include "canvas.hpp"

namespace tenure::tool {

enum class colouring : std::uint8_t { age, site, pinned };

struct view_state {
  std::size_t frame = 0;  ///< An index into the recording's frames.
  tool::colouring colouring = colouring::age;
  unsigned zoom = 0;        ///< 0 fits the whole map; each step doubles.
  std::size_t pointer = 0;  ///< The cell that is pointed at.
  bool pointing = false;
  int move_columns = 0,
      move_rows = 0;  ///< A move of the pointer that the next drawing makes, since it knows the layout.
  bool show_stack = false;
  bool colour = true, unicode = true;
  std::string status;  ///< "live", "paused"
};

class scene {
 public:
  scene(const recording& recorded, view_state& choices);

  /// 'A' for the weightiest site of the whole recording, so that a site keeps its mark from frame to frame.
  [[nodiscard]] char32_t letter(std::uint32_t site) const;
  [[nodiscard]] ink site_ink(std::uint32_t site) const;

  /// "remember cache.cpp:20", with the function cut to fit `room` bytes.
  [[nodiscard]] std::string label(std::uint32_t site, int room) const;

  /// Where other sites of this frame have the same label, the first call that only this one came through.
  [[nodiscard]] std::string distinction(std::uint32_t site) const;

  /// Shades need colour to tell things apart; letters do not.
  [[nodiscard]] bool shades() const noexcept { return state.colour && state.unicode; }

  const recording& whole;
  const detail::heap_frame& now;
  view_state& state;

 private:
  [[nodiscard]] std::size_t rank(std::uint32_t site) const;

  std::map<std::uint32_t, std::size_t> ranks_;
};

}  // namespace tenure::tool
