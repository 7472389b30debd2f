// Reads the source file of a frame.
#pragma once

#include <tenure/detail/os/files.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_OPEN(detail)

/// In nanoseconds, or -1 if it is no regular file.
inline std::int64_t time_of_change(const std::string& path) noexcept {
  struct stat status = {};
  if (!located_path(path.c_str()).status(status) || !S_ISREG(status.st_mode)) return -1;
  auto time = static_cast<std::uint64_t>(status.st_mtime) * 1000000000;
#ifdef __linux__
  time += static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
#endif
  return static_cast<std::int64_t>(time);
}

/// Empty if it cannot be read, or may not be what the module was built from. Keeps errno.
inline std::string source_file_of(const frame& call) {
  constexpr unsigned largest_mib = 32;
  const errno_keeper keep_errno;
  std::string content;
  const std::int64_t written = host::is_absolute(call.file) ? time_of_change(call.file) : -1;
  if (written >= 0 && written <= time_of_change(call.module)) host::read_whole(call.file, largest_mib, content);
  return content;
}

TENURE_DETAIL_CLOSE
