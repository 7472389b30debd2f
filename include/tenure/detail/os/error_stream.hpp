// The stderr that the program started with. It may close descriptor 2, and a data file may then be given that number.
#pragma once

#include <tenure/detail/os/system.hpp>

#include <sys/stat.h>

#ifndef _WIN32
#include <sys/resource.h>
#endif

TENURE_DETAIL_OPEN(detail)

/// Plain data, and safe in a signal handler.
class error_stream {
 public:
  constexpr explicit error_stream(int number = 2) noexcept : number_(number) {}

  /// Where to write, or -1 if there is no safe place.
  int descriptor() const noexcept {
    if (is_original(copy_)) return copy_;
    return !is_taken_ || is_original(number_) ? number_ : -1;
  }

  bool is_copy(int descriptor) const noexcept { return descriptor == copy_ && is_original(descriptor); }

  /// Something has been given descriptor 2: by name, as in a redirection, or only because it was free.
  void note_reuse(bool by_name) noexcept { is_taken_ = !by_name; }

#ifdef _WIN32
  void start() noexcept {}
  void drop_copy() noexcept {}

 private:
  static bool is_original(int) noexcept { return false; }
#else
  void start() noexcept {
    struct stat file = {};
    is_taken_ = fstat(number_, &file) != 0;
    device_ = static_cast<std::uint64_t>(file.st_dev);
    inode_ = file.st_ino;
    renew_copy();
  }

  /// Makes a copy if there is none and still can be. Returns it if it is new, or -1.
  int renew_copy() noexcept {
    if (is_original(copy_) || !is_original(number_)) return -1;
    const errno_keeper keep_errno;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const int high = static_cast<int>(limit.rlim_cur < 512 ? limit.rlim_cur : 512) - 1;  // Out of the program's way.
#ifdef __linux__
    const long copy = high > number_ ? system_call(SYS_fcntl, number_, F_DUPFD_CLOEXEC, high) : -1;
#else
    const long copy = high > number_ ? fcntl(number_, F_DUPFD_CLOEXEC, high) : -1;
#endif
    return copy_ = copy >= 0 ? static_cast<int>(copy) : -1;
  }

  /// A forked child must, or a daemon would keep its parent's pipe open for good.
  void drop_copy() noexcept {
#ifdef __linux__
    if (is_original(copy_)) system_call(SYS_close, copy_);
#else
    if (is_original(copy_)) close(copy_);
#endif
    copy_ = -1;
  }

 private:
  bool is_original(int descriptor) const noexcept {
    const errno_keeper keep_errno;
    struct stat file = {};
    return descriptor >= 0 && (device_ | inode_) != 0 && fstat(descriptor, &file) == 0 &&
           static_cast<std::uint64_t>(file.st_dev) == device_ && file.st_ino == inode_;
  }

  std::uint64_t device_ = 0, inode_ = 0;
#endif
  int number_, copy_ = -1;
  bool is_taken_ = false;
};

TENURE_DETAIL_CLOSE
