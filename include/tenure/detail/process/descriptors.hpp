// Which descriptors are open, and what they are. Linux only.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <tenure/detail/os/proc_files.hpp>
#include <tenure/detail/process/runtime_layout.hpp>

TENURE_DETAIL_OPEN(detail)

inline bool is_open(int descriptor) noexcept { return system_call(SYS_fcntl, descriptor, F_GETFD) != -EBADF; }

/// In order. Asks about each number in turn if /proc is missing, or no descriptor is left to read it with.
inline void list_open_descriptors(page_vector<int>& open) noexcept {
  const proc_file folder("/proc/thread-self/fd");
  if (list_proc_numbers(folder.descriptor(), open, folder.descriptor())) return;
  open.clear();
  constexpr int longest_gap = 1024;  // The kernel gives out the lowest free number.
  for (int descriptor = 0, last = 0; descriptor - last < longest_gap; ++descriptor) {
    if (descriptor != folder.descriptor() && system_call(SYS_fcntl, descriptor, F_GETFD) >= 0)
      open.push_back(last = descriptor);
  }
}

/// Its path, or its type: "pipe", "eventfd", "TCP socket". Empty without /proc.
struct descriptor_name : bounded_text<512> {
  explicit descriptor_name(int descriptor) noexcept {
    char link[sizeof data] = {};
    located_path(numbered_path("/proc/thread-self/fd/", descriptor, "").data).link_target(link, sizeof link - 1);
    std::string_view name = link;
    if (starts_with(name, "socket:")) {
      name_socket(descriptor);
    } else if (consume(name, "anon_inode:")) {
      consume(name, "[");
      add({take_until(name, ']')});
    } else {
      add({starts_with(name, "pipe:") ? "pipe" : name});
    }
  }

  /// Whether it is one that glibc keeps for itself: for syslog, the name services or the login records; or one to a
  /// sanitizer's symbolizer. Ask only about a descriptor that no hook saw.
  bool is_of_the_runtime() const noexcept {
    std::string_view name = data;
    if (name == "pipe") return sanitizer::start_symbolizer != nullptr;
    if (consume(name, "Unix socket to ")) return starts_with_one_of(name, "/dev/log /run/ /var/run/");
    return starts_with_one_of(name, "/etc/ /proc/ /run/ /var/run/ /var/log/wtmp /var/db/ /var/lib/misc/ netlink");
  }

 private:
  void name_socket(int descriptor) noexcept {
    const auto option = [&](int name) {
      int value = 0;
      socklen_t room = sizeof value;
      system_call(SYS_getsockopt, descriptor, SOL_SOCKET, name, &value, &room);
      return value;
    };
    const int domain = option(SO_DOMAIN), type = option(SO_TYPE);
    if (domain == AF_UNIX) {
      sockaddr_un peer{};
      socklen_t room = sizeof peer - 1;
      system_call(SYS_getpeername, descriptor, &peer, &room);
      return add({peer.sun_path[0] != '\0' ? "Unix socket to " : "Unix socket", peer.sun_path});
    }
    const bool internet = domain == AF_INET || domain == AF_INET6;
    add({domain == AF_NETLINK  ? "netlink "
         : !internet           ? ""
         : type == SOCK_STREAM ? "TCP "
         : type == SOCK_DGRAM  ? "UDP "
                               : "",
         "socket"});
  }
};

TENURE_DETAIL_CLOSE
