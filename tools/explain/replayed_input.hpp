// Gives later runs the standard input that the first one had.
#pragma once

#include <sys/types.h>

#include <string>

namespace tenure::tool::explaining {

/// Make it before the first run starts. It takes nothing from that run's input.
class replayed_input {
 public:
  replayed_input();

  /// Whether it can be given again. If not, a later run gets a pipe in which nothing ever comes.
  [[nodiscard]] bool is_known() const noexcept { return is_known_; }

  /// Puts it on descriptor 0, in the child.
  void install() const;

 private:
  bool is_known_ = true, is_closed_ = false;
  std::string path_, content_;
  off_t offset_ = 0;
};

}  // namespace tenure::tool::explaining
