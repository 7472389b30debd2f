// The lines of source that frames stand for.
#pragma once

#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/os/files.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_OPEN(detail)

class source_text {
 public:
  /// Empty if the file cannot be read, or may not be what the module was built from. It lasts until the next call.
  std::string_view line_of(const frame& call) {
    if (call.line == 0 || !host::is_absolute(call.file)) return {};
    const std::uint64_t file = hash_of(call.file) ^ hash_of(call.module);
    const std::size_t place = places_.number(file + call.line);
    if (place != lines_.size()) return lines_[place];
    if (file != loaded_) load(call);
    loaded_ = file;
    std::string_view rest = content_;
    for (unsigned number = 1; number < call.line && !rest.empty(); ++number) take_until(rest, '\n');
    return lines_.emplace_back(take_until(rest, '\n').substr(0, longest_line));
  }

 private:
  static constexpr std::size_t longest_line = 1000;
  static constexpr unsigned largest_file_mib = 32;

  /// In nanoseconds, or -1 if it is no regular file.
  static std::int64_t time_of_change(const std::string& path) noexcept {
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return -1;
    auto time = static_cast<std::uint64_t>(status.st_mtime) * 1000000000;
#ifdef __linux__
    time += static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
#endif
    return static_cast<std::int64_t>(time);
  }

  void load(const frame& call) {
    const errno_keeper keep_errno;
    content_.clear();
    const std::int64_t written = time_of_change(call.file);
    if (written >= 0 && written <= time_of_change(call.module)) host::read_whole(call.file, largest_file_mib, content_);
  }

  key_index places_;
  std::vector<std::string> lines_;
  std::uint64_t loaded_ = 0;  // Which file content_ is.
  std::string content_;
};

TENURE_DETAIL_CLOSE
