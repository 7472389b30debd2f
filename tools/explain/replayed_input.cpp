#include "replayed_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "../command/files.hpp"

namespace tenure::tool::explaining {

replayed_input::replayed_input() {
  struct stat given {
  }, named{};
  is_closed_ = fstat(STDIN_FILENO, &given) != 0;
  if (is_closed_) return;
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink("/proc/self/fd/0", ignored);
  const bool has_name = stat(path.c_str(), &named) == 0 && named.st_ino == given.st_ino && named.st_dev == given.st_dev;
  constexpr int most_bytes = 1 << 16;  // What a pipe holds.
  offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  if (has_name && (S_ISREG(given.st_mode) || path == "/dev/null")) {
    path_ = path;
    return;
  }
  content_.resize(most_bytes);
  ssize_t size = -1;
  if (S_ISREG(given.st_mode) && given.st_size - offset_ <= most_bytes) {  // A shell's here-document.
    size = pread(STDIN_FILENO, content_.data(), most_bytes, offset_);
  } else if (pollfd ended{STDIN_FILENO, 0, 0}; S_ISFIFO(given.st_mode) && poll(&ended, 1, 50) == 1) {
    // Its writer has finished, so all is in the pipe, and can be copied without being read.
    if (int ends[2]; pipe(ends) == 0) {
      const open_file out(ends[0]), in(ends[1]);
      int waiting = 0;
      if (ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 &&
          tee(STDIN_FILENO, in.get(), most_bytes, SPLICE_F_NONBLOCK) == waiting)
        size = waiting != 0 ? read(out.get(), content_.data(), most_bytes) : 0;
    }
  }
  is_known_ = size >= 0;
  content_.resize(is_known_ ? static_cast<std::size_t>(size) : 0);
}

void replayed_input::install() const {
  int ends[2] = {-1, -1};
  if (!path_.empty()) {
    ends[0] = open(path_.c_str(), O_RDONLY);
    lseek(ends[0], offset_, SEEK_SET);
  } else if (!is_closed_ && pipe2(ends, 0) == 0 && is_known_) {
    if (write(ends[1], content_.data(), content_.size()) < 0) _exit(1);
    close(ends[1]);
  }
  if (ends[0] > STDIN_FILENO) dup2(ends[0], STDIN_FILENO);
  if (ends[0] != STDIN_FILENO) close(ends[0] >= 0 ? ends[0] : STDIN_FILENO);
  // The program inherits the other end, which keeps the pipe open, under a number that it will not want.
  constexpr int out_of_the_way = 200;
  if (!is_known_ && fcntl(ends[1], F_DUPFD, out_of_the_way) >= 0) close(ends[1]);
}

}  // namespace tenure::tool::explaining
