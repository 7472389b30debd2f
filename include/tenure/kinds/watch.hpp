// The kind for inotify watches.
#pragma once

#include <tenure/handle.hpp>

#if __has_include(<sys/inotify.h>)
#include <sys/inotify.h>

#include <cerrno>
#include <cstdint>

TENURE_DETAIL_OPEN(kinds)

/// For `handle`: `{descriptor, inotify_add_watch(descriptor, ...)}`. Close it before the descriptor.
struct watch {
  struct value_type {
    int descriptor;
    int number;
  };
  static constexpr const char* name = "inotify watch";
  static constexpr value_type invalid{-1, -1};
  static constexpr auto close_succeeded = zero_is_success;

  static bool valid(value_type added) noexcept { return added.descriptor >= 0 && added.number >= 0; }
  static std::uint64_t key(value_type added) noexcept {
    return static_cast<std::uint64_t>(added.descriptor) << 32U | static_cast<std::uint32_t>(added.number);
  }
  /// The kernel drops a watch by itself when its file is deleted, or after the event of IN_ONESHOT.
  static int close(value_type added) noexcept {
    return ::inotify_rm_watch(added.descriptor, added.number) == 0 || errno == EINVAL ? 0 : -1;
  }
};

TENURE_DETAIL_CLOSE
#endif
