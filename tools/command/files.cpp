#include "files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include <tenure/detail/os/files.hpp>

#include <filesystem>

#include "failure.hpp"

namespace tenure::tool {

open_file::~open_file() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string with_cause(const std::string& what) { return what + ": " + std::strerror(errno); }

open_file open_input(const std::string& path) {
  open_file file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw failure(with_cause("cannot read " + path));
  return file;
}

std::string read_some(const open_file& file, const std::string& path) {
  std::string bytes(std::size_t{1} << 20U, '\0');
  ssize_t size = 0;
  do {
    size = read(file.get(), bytes.data(), bytes.size());
  } while (size < 0 && errno == EINTR);
  if (size < 0 && errno != ECONNRESET) throw failure(with_cause("cannot read " + path));
  bytes.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
  return bytes;
}

std::string content_of(const std::string& path) {
  return detail::host::file(path, O_RDONLY).read(0, std::filesystem::file_size(path));
}

void write_output(const std::string& path, std::string_view text) {
  const bool standard = path == "-";
  const open_file file(standard ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
  const std::string what = "cannot write " + (standard ? "the output" : path);
  if (!file) throw failure(with_cause(what));
  while (!text.empty()) {
    const ssize_t written = write(file.get(), text.data(), text.size());
    if (written < 0 && errno != EINTR) throw failure(with_cause(what));
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace tenure::tool
