// One frame of a recording as a screenful.
#pragma once

#include "canvas.hpp"
#include "scene.hpp"

namespace tenure::tool {

/// `whole` has a frame at `state.frame`. Brings the zoom and the pointer of `state` within what the map allows.
canvas draw_picture(const recording& whole, view_state& state, int width, int height);

}  // namespace tenure::tool
