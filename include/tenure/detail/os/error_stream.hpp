// The stderr that the program started with. It may close descriptor 2, and a data file may then be given that number.
#pragma once

#include <tenure/detail/os/system.hpp>
#include <utility>

#include <sys/stat.h>

#ifndef _WIN32
#include <sys/resource.h>
#endif

TENURE_DETAIL_OPEN(detail)

/// Plain data, and safe in a signal handler.
class error_stream {
  enum class reuse : std::uint8_t { unseen, by_name, by_chance };

 public:
  constexpr explicit error_stream(int number = 2) noexcept : number_(number) {}

  /// Where to write, or -1 if there is no safe place.
  int descriptor() const noexcept {
    if (is_original(copy_)) return copy_;
    return reuse_ == reuse::by_name || !has_started() || is_original(number_) || looks_like_log() ? number_ : -1;
  }

  bool is_copy(int descriptor) const noexcept {
    return (descriptor == copy_ || descriptor == shelved_) && is_original(descriptor);
  }

  /// For a child that turns out to be the program itself, as a daemon is.
  void take_copy_back() noexcept {
    if (copy_ < 0) std::swap(copy_, shelved_);
  }

  /// Something has been given descriptor 2: by name, as in a redirection, or only because it was free.
  void note_reuse(bool by_name) noexcept { reuse_ = by_name ? reuse::by_name : reuse::by_chance; }

#ifdef _WIN32
  void start() noexcept {}
  void drop_copy() noexcept {}
  void shelve_copy() noexcept {}

 private:
  static bool has_started() noexcept { return false; }
  static bool looks_like_log() noexcept { return true; }
  static bool is_original(int) noexcept { return false; }
#else
  void start() noexcept {
    struct stat file = {};
    has_started_ = true;
    if (fstat(number_, &file) != 0) reuse_ = reuse::by_chance;
    original_ = identity_of(file);
    renew_copy();
  }

  /// Makes a copy if there is none and still can be. Returns it if it is new, or -1.
  int renew_copy() noexcept {
    if (is_original(copy_) || !is_original(number_)) return -1;
    if (is_original(shelved_)) return copy_ = std::exchange(shelved_, -1);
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

  /// For a forked child, which may have a stderr of its own. A daemon must not keep its parent's pipe open for good.
  void shelve_copy() noexcept {
    if (shelved_ < 0 && is_original(copy_) && !has_waiting_reader()) std::swap(copy_, shelved_);
    drop_copy();
  }

  void drop_copy() noexcept {
#ifdef __linux__
    if (is_original(copy_)) system_call(SYS_close, copy_);
#else
    if (is_original(copy_)) close(copy_);
#endif
    copy_ = -1;
  }

  /// A program that has pointed both its streams at /dev/null has detached, and the reader of a pipe waits for its end.
  void let_go_if_detached() noexcept {
    const errno_keeper keep_errno;
    struct stat nothing = {};
    if (!has_waiting_reader() || stat("/dev/null", &nothing) != 0) return;
    if (is_file(1, identity_of(nothing)) && is_file(number_, identity_of(nothing))) drop_copy();
  }

 private:
  bool has_started() const noexcept { return has_started_; }

  struct identity {
    std::uint64_t device, inode;
  };
  static identity identity_of(const struct stat& file) noexcept {
    return {static_cast<std::uint64_t>(file.st_dev), file.st_ino};
  }

  static bool is_file(int descriptor, identity wanted) noexcept {
    const errno_keeper keep_errno;
    struct stat file = {};
    return descriptor >= 0 && fstat(descriptor, &file) == 0 && identity_of(file).device == wanted.device &&
           file.st_ino == wanted.inode;
  }

  bool has_waiting_reader() const noexcept {
    const errno_keeper keep_errno;
    struct stat copy = {};
    return fstat(copy_, &copy) == 0 && !S_ISREG(copy.st_mode) && !S_ISCHR(copy.st_mode);
  }

  /// For when no hook has seen a redirection.
  bool looks_like_log() const noexcept {
    const errno_keeper keep_errno;
    struct stat file = {};
    if (fstat(number_, &file) != 0) return false;
    if (is_file(1, identity_of(file))) return true;
    return reuse_ == reuse::unseen && (!S_ISREG(file.st_mode) || (fcntl(number_, F_GETFL) & O_APPEND) != 0);
  }

  bool is_original(int descriptor) const noexcept {
    return (original_.device | original_.inode) != 0 && is_file(descriptor, original_);
  }

  identity original_{};
  bool has_started_ = false;
#endif
  int number_, copy_ = -1, shelved_ = -1;
  reuse reuse_ = reuse::unseen;
};

TENURE_DETAIL_CLOSE
