// The map, its legend, and the line about the cell that is pointed at.
#pragma once

#include <cstdint>

#include "canvas.hpp"
#include "scene.hpp"

namespace tenure::tool {

/// Draws in `rows` rows from `top`, at least three. Returns the main site under the pointer, or 0.
std::uint32_t draw_map(canvas& sheet, const scene& view, int top, int rows);

}  // namespace tenure::tool
