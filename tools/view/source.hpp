// Where the view gets its recording: a file that may still be growing, a pipe, or a socket that it listens on.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>

#include "../command/files.hpp"
#include "../command/recording.hpp"

namespace tenure::tool {

class source {
 public:
  /// Whether `path` is a socket, or names one that is yet to be made.
  static bool is_socket(const std::string& path);

  /// Listens on a socket; reads all that a file holds so far.
  explicit source(const std::string& path);
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  ~source();

  /// Takes in what has arrived, without waiting. Returns whether anything changed.
  bool update();

  /// Null until there is a frame.
  [[nodiscard]] const recording* current() const;

  /// Changes when another recording replaces the current one.
  [[nodiscard]] unsigned generation() const noexcept { return generation_; }

  /// Whether a program is writing at this moment.
  [[nodiscard]] bool has_writer() const;

 private:
  void listen_on_socket();
  bool read_available();
  void restart();

  std::string path_;
  open_file listener_, input_;
  bool regular_ = false, fresh_connection_ = false;
  off_t offset_ = 0;
  std::string start_;  // The file's first bytes, which show when it has been written anew.
  std::unique_ptr<reader> reader_;
  unsigned generation_ = 0;
};

}  // namespace tenure::tool
