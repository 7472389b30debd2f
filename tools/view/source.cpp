#include "source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "../command/failure.hpp"

namespace tenure::tool {
namespace {

constexpr std::size_t max_frames = 1000;

bool is_ready(const open_file& file) {
  pollfd wanted{file.get(), POLLIN, 0};
  return file && poll(&wanted, 1, 0) > 0;
}

open_file new_socket() { return open_file(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

}  // namespace

bool source::is_socket(const std::string& path) {
  struct stat found {};
  if (stat(path.c_str(), &found) == 0) return S_ISSOCK(found.st_mode);
  return path.size() >= 5 && path.compare(path.size() - 5, 5, ".sock") == 0;
}

source::source(const std::string& path) : path_(path) {
  restart();
  if (is_socket(path)) {
    listen_on_socket();
    return;
  }
  if (path != "-" && access(path.c_str(), F_OK) != 0) {
    throw failure(with_cause("cannot read " + path) + ". To listen on a new socket, end its name in .sock");
  }
  input_ = open_input(path);
  struct stat found {};
  regular_ = fstat(input_.get(), &found) == 0 && S_ISREG(found.st_mode);
  if (!regular_) return;
  while (read_available()) {
  }
  if (!has_writer()) reader_->finish();
}

source::~source() {
  if (listener_) unlink(path_.c_str());
}

void source::listen_on_socket() {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path_.size() >= sizeof address.sun_path)
    throw failure(path_ + ": the path of a socket can have at most 107 bytes");
  path_.copy(address.sun_path, path_.size());
  const auto* const name = reinterpret_cast<const sockaddr*>(&address);
  if (connect(new_socket().get(), name, sizeof address) == 0 || errno == EAGAIN) {
    throw failure("another program is listening on " + path_);
  }
  if (errno == ECONNREFUSED) unlink(path_.c_str());  // Left by a view that was killed.
  open_file listener = new_socket();
  const mode_t mask = umask(0177);
  const bool bound = bind(listener.get(), name, sizeof address) == 0;
  umask(mask);
  if (!bound || listen(listener.get(), 4) != 0) throw failure(with_cause("cannot listen on " + path_));
  listener_ = std::move(listener);
}

void source::restart() {
  reader_ = std::make_unique<reader>(path_, max_frames);
  offset_ = 0;
  start_.clear();
  ++generation_;
}

bool source::read_available() {
  if (!is_ready(input_)) return false;
  const std::string bytes = read_some(input_, path_);
  if (bytes.empty()) {
    if (regular_) return false;
    input_ = open_file();
    if (!listener_) reader_->finish();
    return true;
  }
  // The last picture stays until the next program says something.
  if (std::exchange(fresh_connection_, false)) restart();
  if (offset_ == 0) start_ = bytes.substr(0, 128);
  offset_ += static_cast<off_t>(bytes.size());
  reader_->feed(bytes);
  if (reader_->content().report)
    throw failure(path_ + ": it is a report, not a recording; `tenure html` shows reports");
  return true;
}

bool source::update() {
  if (!input_ && is_ready(listener_)) {
    input_ = open_file(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    fresh_connection_ = true;
  }
  struct stat found {};
  std::string start(start_.size(), '\0');
  if (regular_ && fstat(input_.get(), &found) == 0 &&
      (found.st_size < offset_ || pread(input_.get(), start.data(), start.size(), 0) < 0 || start != start_)) {
    lseek(input_.get(), 0, SEEK_SET);
    restart();
    read_available();
    return true;
  }
  return read_available();
}

const recording* source::current() const {
  const auto& found = reader_->content().recording;
  return found && !found->frames.empty() ? &*found : nullptr;
}

bool source::has_writer() const {
  if (!regular_) return static_cast<bool>(input_);
  // The recorder holds a write lock on its file.
  struct flock lock {};
  lock.l_type = F_RDLCK;
  return fcntl(input_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace tenure::tool
