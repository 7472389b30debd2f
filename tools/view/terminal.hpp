// The screen and the keyboard.
#pragma once

#include <cstdint>
#include <string>

#include "canvas.hpp"

namespace tenure::tool {

enum class key : std::uint8_t {
  none,
  redraw,
  quit,
  pause,
  back,
  forward,
  first,
  last,
  colouring,
  zoom_in,
  zoom_out,
  left,
  right,
  up,
  down,
  stack
};

/// Takes over the terminal, and gives it back when destroyed or when a signal ends the process. At most one can exist.
class terminal {
 public:
  /// A signal that ends the process also removes the file `remove_on_signal`, unless that is empty.
  terminal(bool want_colour, const std::string& remove_on_signal);
  terminal(const terminal&) = delete;
  terminal& operator=(const terminal&) = delete;
  ~terminal();

  [[nodiscard]] bool colour() const noexcept { return colour_; }
  [[nodiscard]] static int width() noexcept;
  [[nodiscard]] static int height() noexcept;

  void show(const canvas& sheet) const;

  /// Waits up to `wait_ms` for a key. A resize is `redraw`, and a terminal that has gone is `quit`.
  static key next_key(int wait_ms);

 private:
  bool colour_ = false;
};

}  // namespace tenure::tool
