// Cuts a stream of bytes into its top-level JSON objects, so that limits hold before anything is parsed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tenure/detail/base/unicode.hpp>
#include <vector>

namespace tenure::tool {

/// One object, in valid UTF-8, and the line on which it starts.
struct json_text {
  std::string text;
  std::uint64_t line = 1;
};

/// Takes UTF-8 or, after its byte-order mark, UTF-16, with any line ends and any indentation.
class json_splitter {
 public:
  static constexpr unsigned max_depth = 32;
  static constexpr std::size_t max_unknown_bytes = std::size_t{512} << 20U;
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

  /// The objects that these bytes complete. Throws failure for input that is past a limit or is not objects.
  std::vector<json_text> feed(std::string_view bytes);

  /// The start of an object whose end has not come.
  [[nodiscard]] const json_text& unfinished() const noexcept { return current_; }

 private:
  std::string decode(std::string_view bytes);
  void start_object(std::string_view rest);
  bool ends_object(char each);
  void check_size() const;

  std::optional<detail::encoding> encoding_;
  std::string undecoded_;
  json_text current_;
  std::uint64_t line_ = 1, objects_ = 0;
  unsigned depth_ = 0;
  bool in_string_ = false, escaped_ = false;
  bool one_a_line_ = false;  // The first object was on one line, so an object that is not has been cut.
  bool cut_ = false;
  char previous_ = 0;
};

}  // namespace tenure::tool
