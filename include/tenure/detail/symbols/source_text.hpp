// The lines of source that frames stand for.
#pragma once

#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_OPEN(detail)

/// source_file_of, or null. It is passed in because a file that tracks nothing must not get the system's headers.
using source_reader = std::string (*)(const frame& call);

class source_text {
 public:
  explicit source_text(source_reader read) noexcept : read_(read) {}

  /// Empty if it is not known. It lasts until the next call.
  std::string_view line_of(const frame& call) {
    if (call.line == 0 || read_ == nullptr) return {};
    const std::uint64_t file = hash_of(call.file) ^ hash_of(call.module);
    const std::size_t place = places_.number(file + call.line);
    if (place != lines_.size()) return lines_[place];
    if (file != loaded_) content_ = read_(call);
    loaded_ = file;
    std::string_view rest = content_;
    for (unsigned number = 1; number < call.line && !rest.empty(); ++number) take_until(rest, '\n');
    return lines_.emplace_back(take_until(rest, '\n').substr(0, longest_line));
  }

 private:
  static constexpr std::size_t longest_line = 1000;

  source_reader read_;
  key_index places_;
  std::vector<std::string> lines_;
  std::uint64_t loaded_ = 0;  // Which file content_ is.
  std::string content_;
};

TENURE_DETAIL_CLOSE
