// Where a recording goes: a file, a pipe or a Unix socket, written without ever waiting for a reader. Linux only.
#pragma once

#include <tenure/detail/base/errno_keeper.hpp>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/os/old_root.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <climits>
#include <cstring>

TENURE_DETAIL_OPEN(detail)

/// A descriptor that stays out of the program's way. It has a high number, since programs count on getting the lowest,
/// and it is given up if the program closes it, since the number may then be the program's.
class side_descriptor {
 public:
  side_descriptor() = default;
  side_descriptor(const side_descriptor&) = delete;
  side_descriptor& operator=(const side_descriptor&) = delete;
  ~side_descriptor() { close(); }

  bool copy(int descriptor) noexcept {
    close();
    rlimit limit{};
    const rlim_t room = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < 1024 ? limit.rlim_cur : 1024;
    number_ = fcntl(descriptor, F_DUPFD_CLOEXEC, static_cast<int>(room - room / 8));
    if (number_ < 0) number_ = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    return number_ >= 0 && fstat(number_, &identity_) == 0;
  }

  /// Takes the result of a call that opens. On failure errno says why.
  bool adopt(int opened) noexcept {
    if (opened < 0) return false;
    const bool copied = copy(opened);
    const errno_keeper keep_errno;
    ::close(opened);
    return copied;
  }

  void take(side_descriptor& other) noexcept {
    close();
    number_ = other.number_;
    identity_ = other.identity_;
    other.number_ = -1;
  }

  /// -1 if there is none any more.
  int get() noexcept {
    struct stat now {};
    if (number_ >= 0 &&
        (fstat(number_, &now) != 0 || now.st_dev != identity_.st_dev || now.st_ino != identity_.st_ino)) {
      number_ = -1;
    }
    return number_;
  }

  mode_t mode() const noexcept { return identity_.st_mode; }

  void close() noexcept {
    if (get() >= 0) ::close(number_);
    number_ = -1;
  }

 private:
  int number_ = -1;
  struct stat identity_ {};
};

/// After opening, use it only on a thread that blocks SIGPIPE and SIGXFSZ.
class recording_channel {
 public:
  /// Returns what is wrong, or nothing. A socket or named pipe needs no reader yet.
  std::string open(std::string_view given) {
    std::uint64_t number = 0;
    if (consume(given, "fd:")) {
      return read_number(given, number) && number <= INT_MAX ? open(static_cast<int>(number)) : "write fd:NUMBER";
    }
    const bool called_socket = consume(given, "unix:");
    if (given.empty()) return "the path is empty";
    char folder[PATH_MAX];
    const bool relative = given[0] != '/' && getcwd(folder, sizeof folder) != nullptr;
    path_ = join({relative ? folder : "", relative ? "/" : "", given});
    const char* const path = path_.c_str();
    struct stat found {};
    const bool exists = located_path(path).status(found);
    if (called_socket || (exists ? S_ISSOCK(found.st_mode) : ends_with(given, ".sock"))) {
      target_ = target::socket;
      make_socket();
      if (path_.size() >= sizeof(sockaddr_un::sun_path)) path_ = given;
      return path_.size() < sizeof(sockaddr_un::sun_path) ? "" : "the path of a socket can have at most 107 bytes";
    }
    if (exists && S_ISFIFO(found.st_mode)) {
      target_ = target::named_pipe;
      return access(path, W_OK) == 0 ? "" : std::strerror(errno);
    }
    return create_file() ? "" : std::strerror(errno);
  }

  /// Writes to a copy of `descriptor`, whose flags stay as they are.
  std::string open(int descriptor) {
    const int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || !out_.copy(descriptor)) return std::strerror(errno);
    if ((flags & O_ACCMODE) == O_RDONLY) return "it is not open for writing";
    if (S_ISFIFO(out_.mode()) || S_ISCHR(out_.mode())) {
      // A copy shares O_NONBLOCK with the program; opening it anew gives flags of its own.
      const int own = ::open(join({"/proc/self/fd/", decimal(static_cast<unsigned>(descriptor))}).c_str(), write_flags);
      if (own >= 0 && !out_.adopt(own)) return std::strerror(errno);
    }
    stream_ = 1;
    return "";
  }

  /// Looks for a reader if there is none. Returns 0 without one, or a number that changes with each new reader.
  std::uint64_t connect() {
    if (out_.get() >= 0) return stream_;
    if (target_ == target::socket && connect_socket()) return ++stream_;
    if (target_ == target::named_pipe && out_.adopt(located_path(path_.c_str()).open(write_flags))) return ++stream_;
    // A daemon closes every descriptor, but the file is still there.
    if (target_ != target::file || !out_.adopt(located_path(path_.c_str()).open(write_flags | O_APPEND))) return 0;
    lock_file();
    return stream_;
  }

  /// Writes what the reader has room for, waiting up to `wait_ms` for some. Returns the bytes, or -1 if it is gone.
  long write(const char* data, std::size_t size, int wait_ms) {
    if (target_ == target::file) connect();
    pollfd room{out_.get(), POLLOUT, 0};
    if (room.fd < 0) return -1;
    if (poll(&room, 1, wait_ms) <= 0) return 0;
    // Room in a pipe means room for PIPE_BUF bytes, and more might block.
    const std::size_t part = S_ISREG(out_.mode()) || size < PIPE_BUF ? size : PIPE_BUF;
    const long written =
        S_ISSOCK(out_.mode()) ? ::send(room.fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL) : ::write(room.fd, data, part);
    if (written >= 0) return written;
    if (errno == EAGAIN || errno == EINTR) return 0;
    // A full disk may have room later, and the half-written line must then be finished first.
    if (S_ISREG(out_.mode())) {
      poll(nullptr, 0, wait_ms);
      return 0;
    }
    out_.close();
    return -1;
  }

  /// Ends it for the reader even if a forked child still has the descriptor.
  void close() noexcept {
    if (target_ == target::socket && out_.get() >= 0) shutdown(out_.get(), SHUT_RDWR);
    out_.close();
  }

 private:
  enum class target : std::uint8_t { descriptor, file, named_pipe, socket };
  static constexpr int write_flags = O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;

  /// False only if another process records to the file. The lock also tells `tenure view` that more is coming.
  /// It is of the kind that a forked child does not inherit.
  bool lock_file() noexcept {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    return fcntl(out_.get(), F_SETLK, &lock) == 0 || errno != EAGAIN;
  }

  bool create_file() {
    if (!out_.adopt(located_path(path_.c_str()).open(write_flags | O_CREAT | O_APPEND))) return false;
    // A child inherits TENURE_OPTIONS, and must not write over its parent's recording.
    if (S_ISREG(out_.mode()) && !lock_file()) {
      append(path_, {".", decimal(static_cast<unsigned>(getpid()))});
      if (!out_.adopt(located_path(path_.c_str()).open(write_flags | O_CREAT | O_APPEND))) return false;
      lock_file();
    }
    target_ = S_ISREG(out_.mode()) ? target::file : target::descriptor;
    stream_ = 1;
    return target_ != target::file || ftruncate(out_.get(), 0) == 0;
  }

  // A socket that failed to connect is kept, so that waiting for a reader takes no low number again and again.
  bool make_socket() noexcept {
    return unconnected_.get() >= 0 ||
           unconnected_.adopt(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  }

  bool connect_socket() {
    if (!make_socket()) return false;
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    path_.copy(address.sun_path, sizeof address.sun_path - 1);
    if (::connect(unconnected_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return false;
    out_.take(unconnected_);
    return true;
  }

  target target_ = target::descriptor;
  std::string path_;
  side_descriptor out_, unconnected_;
  std::uint64_t stream_ = 0;
};

TENURE_DETAIL_CLOSE
