// Lets tenure reach its files, /proc and a symbolizer after the program has called chroot.
#pragma once

#include <cstdio>
#include <tenure/detail/os/system.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

TENURE_DETAIL_OPEN(detail)

/// What the chroot hook keeps in reserve. Plain data, which all modules share.
struct old_root {
  int descriptor;  // 0 if there has been no chroot.
  std::uint64_t device, inode;
  char loader[256];  // Without symbolic links, since an absolute one would lead into the new root.
  char libraries[256];
};
TENURE_DETAIL_PER_MODULE inline const old_root* root_in_reserve = nullptr;

#ifdef __linux__

/// -1 if there is none, or the program has put another file in its place.
inline int old_root_descriptor() noexcept {
  const old_root* root = load_acquire(root_in_reserve);
  const int number = root != nullptr ? load_acquire(root->descriptor) : 0;
  if (number == 0) return -1;
  const errno_keeper keep_errno;
  struct stat now {};
  return fstat(number, &now) == 0 && now.st_dev == root->device && now.st_ino == root->inode ? number : -1;
}

/// An absolute path starts at the old root, unless only the new one has the file.
struct located_path {
  explicit located_path(const char* given) noexcept : path(given) {
    const int root = given[0] == '/' && given[1] != '\0' ? old_root_descriptor() : -1;
    const auto is_in = [](int start, const char* name) { return system_call(SYS_faccessat, start, name, F_OK) == 0; };
    if (root < 0 || (!is_in(root, given + 1) && is_in(AT_FDCWD, given))) return;
    folder = root;
    ++path;
  }

  bool is_outside() const noexcept { return folder != AT_FDCWD; }
  int open(int flags) const noexcept {
    return is_outside() ? ::openat(folder, path, flags, 0666) : ::open(path, flags, 0666);
  }
  bool status(struct stat& found) const noexcept { return fstatat(folder, path, &found, 0) == 0; }
  bool allows(int use) const noexcept { return system_call(SYS_faccessat, folder, path, use) == 0; }
  /// The length, or minus the error number.
  long link_target(char* to, std::size_t size) const noexcept {
    return system_call(SYS_readlinkat, folder, path, to, size);
  }
  bool move_to(const located_path& other) const noexcept {
    return renameat(folder, path, other.folder, other.path) == 0;
  }
  void remove() const noexcept { system_call(SYS_unlinkat, folder, path, 0); }

  int folder = AT_FDCWD;
  const char* path;
};

#else

struct located_path {
  explicit located_path(const char* given) noexcept : path(given) {}

  static bool is_outside() noexcept { return false; }
  int open(int flags) const noexcept { return ::open(path, flags, 0666); }
  bool status(struct stat& found) const noexcept { return stat(path, &found) == 0; }
  bool allows(int use) const noexcept { return access(path, use) == 0; }

  bool move_to(const located_path& other) const noexcept { return std::rename(path, other.path) == 0; }
  void remove() const noexcept {
    const errno_keeper keep_errno;
    unlink(path);
  }

  const char* path;
};

#endif

TENURE_DETAIL_CLOSE
