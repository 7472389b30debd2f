// Which descriptors are open, and what they are. Linux only.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <initializer_list>
#include <tenure/detail/os/proc_files.hpp>
#include <tenure/detail/os/threads.hpp>

namespace tenure::detail {

inline bool is_open(int descriptor) noexcept { return system_call(SYS_fcntl, descriptor, F_GETFD) != -EBADF; }

/// In order. Asks about each number in turn if /proc is missing, or no descriptor is left to read it with.
inline void list_open_descriptors(page_vector<int>& open) noexcept {
  if (list_proc_numbers("/proc/thread-self/fd", open, true)) return;
  open.clear();
  constexpr int longest_gap = 1024;  // The kernel gives out the lowest free number.
  for (int descriptor = 0, last = 0; descriptor - last < longest_gap; ++descriptor) {
    if (system_call(SYS_fcntl, descriptor, F_GETFD) >= 0) open.push_back(last = descriptor);
  }
}

struct descriptor_name {
  char text[512];

  /// Its path, or its type: "pipe", "eventfd", "TCP socket". Empty without /proc.
  explicit descriptor_name(int descriptor) noexcept : text() {
    system_call(SYS_readlinkat, AT_FDCWD, numbered_path("/proc/thread-self/fd/", descriptor, "").data, +text,
                sizeof text - 1);
    if (std::strncmp(text, "socket:", 7) == 0) {
      name_socket(descriptor);
    } else if (std::strncmp(text, "pipe:", 5) == 0) {
      text[4] = '\0';
    } else if (std::strncmp(text, "anon_inode:", 11) == 0) {
      const char* type = text + (text[11] == '[' ? 12 : 11);
      const std::size_t length = std::strcspn(type, "]");
      std::memmove(text, type, length);
      text[length] = '\0';
    }
  }

  /// Whether it is one that glibc keeps for itself: for syslog, the name services or the login records. Ask only about
  /// a descriptor that no hook saw.
  [[nodiscard]] bool is_of_the_runtime() const noexcept {
    for (const char* start :
         {"/etc/", "/proc/", "/run/", "/var/run/", "/var/log/wtmp", "/var/db/", "/var/lib/misc/",
          "Unix socket to /dev/log", "Unix socket to /run/", "Unix socket to /var/run/", "netlink"}) {
      if (std::strncmp(text, start, std::strlen(start)) == 0) return true;
    }
    return false;
  }

 private:
  void set(const char* first, const char* second = "") noexcept {
    const std::size_t length = std::strlen(first);
    std::memcpy(text, first, length + 1);
    std::memcpy(text + length, second, std::strlen(second) + 1);
  }

  void name_socket(int descriptor) noexcept {
    const auto option = [&](int name) {
      int value = 0;
      socklen_t size = sizeof value;
      system_call(SYS_getsockopt, descriptor, SOL_SOCKET, name, &value, &size);
      return value;
    };
    const int domain = option(SO_DOMAIN), type = option(SO_TYPE);
    if (domain == AF_UNIX) {
      sockaddr_un peer{};
      socklen_t size = sizeof peer - 1;
      system_call(SYS_getpeername, descriptor, &peer, &size);
      return set(peer.sun_path[0] != '\0' ? "Unix socket to " : "Unix socket", peer.sun_path);
    }
    const bool internet = domain == AF_INET || domain == AF_INET6;
    set(domain == AF_NETLINK  ? "netlink "
        : !internet           ? ""
        : type == SOCK_STREAM ? "TCP "
        : type == SOCK_DGRAM  ? "UDP "
                              : "",
        "socket");
  }
};

}  // namespace tenure::detail
