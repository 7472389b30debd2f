// Reading input files, and writing reports without ever stopping or killing the program.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <tenure/detail/base/errno_keeper.hpp>
#include <tenure/detail/base/text_sink.hpp>
#include <tenure/detail/os/surroundings.hpp>
#include <tenure/detail/os/threads.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#ifndef _WIN32
#include <poll.h>
#endif

TENURE_DETAIL_OPEN(detail)

namespace host {

#ifdef _WIN32
constexpr int private_flags = O_BINARY | O_NOINHERIT;
#else
constexpr int private_flags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;  // Never waits for the other end of a FIFO.
#endif

class file {
 public:
  explicit file(int descriptor) noexcept : descriptor_(descriptor) {}
  file(const std::string& path, int flags) noexcept
      : descriptor_(located_path(path.c_str()).open(flags | private_flags)) {}
  file(const file&) = delete;
  file& operator=(const file&) = delete;
  ~file() {
    const errno_keeper keep_errno;
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  bool is_open() const noexcept { return descriptor_ >= 0; }
  int descriptor() const noexcept { return descriptor_; }

  std::uint64_t size() const noexcept {
    struct stat status = {};
    return fstat(descriptor_, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
  }

  /// Exactly `count` bytes, or none if the file does not have them.
  std::string read(std::uint64_t offset, std::uint64_t count) const {
    const std::uint64_t total = size();
    if (offset > total || count > total - offset || lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) {
      return {};
    }
    std::string bytes(static_cast<std::size_t>(count), '\0');
    for (std::size_t done = 0; done < count;) {
      const auto step = static_cast<unsigned>(std::min<std::uint64_t>(count - done, 1U << 30));
      const auto got = ::read(descriptor_, &bytes[done], step);
      if (got == 0 || (got < 0 && errno != EINTR)) return {};
      if (got > 0) done += static_cast<std::size_t>(got);
    }
    return bytes;
  }

 private:
  int descriptor_;
};

/// Changes when the file does. 0 if there is no such file.
inline std::uint64_t version_of(const std::string& path) noexcept {
  struct stat status = {};
  if (!located_path(path.c_str()).status(status)) return 0;
  text_hash hash;
  hash.add(static_cast<std::uint64_t>(status.st_ino));
  hash.add(static_cast<std::uint64_t>(status.st_size));
  hash.add(static_cast<std::uint64_t>(status.st_mtime));
#ifdef __linux__
  hash.add(static_cast<std::uint64_t>(status.st_mtim.tv_nsec));
#endif
  return hash.value() | 1;
}

/// Reads all of a regular file. Returns why it could not, or nothing.
inline std::string read_whole(const std::string& path, unsigned limit_mib, std::string& content) {
  return with_spare_descriptors([&]() -> std::string {
    const file input(path, O_RDONLY);
    struct stat status = {};
    if (!input.is_open() || fstat(input.descriptor(), &status) != 0) return std::strerror(errno);
    if (S_ISDIR(status.st_mode)) return "it is a folder";
    if (!S_ISREG(status.st_mode) && path != "/dev/null") return "it is not a regular file";
    const auto size = static_cast<std::uint64_t>(status.st_size);
    if (size > std::uint64_t{limit_mib} << 20)
      return join({"it is larger than the limit of ", decimal(limit_mib), " MiB"});
    content = input.read(0, size);
    return content.size() == size ? "" : "it could not be read to its end";
  });
}

inline bool is_terminal(int descriptor) noexcept { return isatty(descriptor) != 0; }

#ifdef _WIN32

inline bool write_all(int descriptor, std::string_view text, unsigned /*timeout_ms*/) noexcept {
  while (!text.empty()) {
    const int written =
        ::write(descriptor, text.data(), text.size() < 4096 ? static_cast<unsigned>(text.size()) : 4096);
    if (written <= 0) return false;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

#else

/// Gives up, with errno set, once nothing could be written for `timeout_ms`. Raises neither SIGPIPE nor SIGXFSZ.
inline bool write_all(int descriptor, std::string_view text, unsigned timeout_ms) noexcept {
  sigset_t fatal, before, pending;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  sigpending(&pending);
  constexpr int slice_ms = 10;
  // A pipe that polls as writable takes PIPE_BUF bytes without blocking. A file takes all at once, so that what several
  // processes append does not mix.
  struct stat status = {};
  const std::size_t most = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? text.size() : 4096;
  int error = descriptor < 0 ? EBADF : 0;
  for (unsigned waited = 0; !text.empty() && error == 0;) {
    pollfd wanted = {descriptor, POLLOUT, 0};
    const int ready = poll(&wanted, 1, slice_ms);
    if (ready > 0 || (ready < 0 && errno != EINTR)) {
      const ssize_t written = ::write(descriptor, text.data(), text.size() < most ? text.size() : most);
      if (written > 0) {
        text.remove_prefix(static_cast<std::size_t>(written));
        waited = 0;
        continue;
      }
      if (written < 0 && errno != EINTR && errno != EAGAIN) error = errno;
    }
    waited += ready == 0 ? slice_ms : 1;
    if (waited > timeout_ms && error == 0) error = ETIMEDOUT;
  }
  const int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
  if (raised != 0 && sigismember(&pending, raised) == 0) {
    sigemptyset(&fatal);
    sigaddset(&fatal, raised);
#ifdef __APPLE__
    int taken = 0;
    if (sigpending(&pending) == 0 && sigismember(&pending, raised) == 1) sigwait(&fatal, &taken);
#else
    const timespec now = {};
    sigtimedwait(&fatal, nullptr, &now);
#endif
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return error == 0;
}

#endif

/// Refers to a text, or to a function that gives one to a text_sink.
class content {
 public:
  template <class Source>
  content(const Source& source) noexcept
      : source_(&source), give_([](const void* given, text_sink& sink) {
          if constexpr (std::is_invocable_v<Source, text_sink&>) {
            (*static_cast<const Source*>(given))(sink);
          } else {
            sink.take(*static_cast<const Source*>(given));
          }
        }) {}

  /// False, with errno set, if something was not written.
  bool write(int descriptor, unsigned timeout_ms) const {
    int error = 0;
    const auto write_piece = [&](std::string_view piece) {
      if (error == 0 && !write_all(descriptor, piece, timeout_ms)) error = errno;
    };
    text_sink sink(write_piece);
    give_(source_, sink);
    if (error != 0) errno = error;
    return error == 0;
  }

 private:
  const void* source_;
  void (*give_)(const void*, text_sink&);
};

/// The descriptor that a path such as /dev/stdout stands for, or -1. Opening it again would lose its position.
inline int descriptor_named(std::string_view path) noexcept {
  if (path == "/dev/stdout") return 1;
  if (path == "/dev/stderr") return 2;
  std::uint64_t number = 0;
  const bool numbered = (consume(path, "/dev/fd/") || consume(path, "/proc/self/fd/")) && read_number(path, number);
  return numbered && number < 1U << 30 ? static_cast<int>(number) : -1;
}

/// Whether it exists and is a device, a FIFO or the like.
inline bool is_special(const std::string& path) noexcept {
  struct stat status = {};
  return descriptor_named(path) >= 0 ||
         (located_path(path.c_str()).status(status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

inline bool append_to(const std::string& path, content text, unsigned timeout_ms) {
  if (const int named = descriptor_named(path); named >= 0) return text.write(named, timeout_ms);
  return with_spare_descriptors([&] {
    const file output(path, O_WRONLY | O_CREAT | O_APPEND);
    return output.is_open() && text.write(output.descriptor(), timeout_ms);
  });
}

/// Without symbolic links, or as given if it cannot be resolved.
inline std::string resolved(std::string path) {
#ifndef _WIN32
  if (char* target = realpath(path.c_str(), nullptr)) {
    path = target;
    std::free(target);
  }
#endif
  return path;
}

/// A reader sees the old content or the new, never a part. A symbolic link stays one.
inline bool replace_content(std::string path, content text, unsigned timeout_ms) {
  if (is_special(path)) return append_to(path, text, timeout_ms);
  path = resolved(path);
  for (unsigned attempt = 0; attempt < 100; ++attempt) {
    const std::string_view folder = std::string_view(path).substr(0, path.size() - base_name(path).size());
    const std::string draft =
        join({folder, ".tenure-", decimal(static_cast<unsigned>(process_id())), "-", decimal(attempt)});
    bool is_made = false;
    const bool written = with_spare_descriptors([&] {
      const file output(draft, O_WRONLY | O_CREAT | O_EXCL);
      return (is_made = output.is_open()) && text.write(output.descriptor(), timeout_ms);
    });
    if (!is_made && errno == EEXIST) continue;
#ifdef _WIN32
    if (written) unlink(path.c_str());  // Its rename does not replace.
#endif
    if (written && located_path(draft.c_str()).move_to(located_path(path.c_str()))) return true;
    if (is_made) located_path(draft.c_str()).remove();
    break;
  }
  return false;
}

}  // namespace host
TENURE_DETAIL_CLOSE
