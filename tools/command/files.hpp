// Reading and writing files, with failures that name the file.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tenure::tool {

/// Owns an open file, or -1.
class open_file {
 public:
  explicit open_file(int descriptor = -1) noexcept : descriptor_(descriptor) {}
  open_file(open_file&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  open_file& operator=(open_file&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~open_file();

  [[nodiscard]] int get() const noexcept { return descriptor_; }
  explicit operator bool() const noexcept { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

/// "-" is the standard input.
open_file open_input(const std::string& path);

/// The next bytes, up to a megabyte; empty at the end.
std::string read_some(const open_file& file, const std::string& path);

/// All of a regular file.
std::string content_of(const std::string& path);

/// "-" is the standard output.
void write_output(const std::string& path, std::string_view text);

/// `what`, a colon and errno's text.
std::string with_cause(const std::string& what);

}  // namespace tenure::tool
