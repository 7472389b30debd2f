// Text files that users supply: read once, whatever editor saved them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tenure/detail/base/lasting_list.hpp>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/os/files.hpp>

namespace tenure::detail {

inline std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    return std::uint32_t{static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)])} << 8 |
           static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (code >> 10 == 0xd800 >> 10 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    out += static_cast<char>(more == 0 ? code : (0xff80U >> more | code >> 6 * more));
    while (more-- > 0) out += static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
  }
  return out;
}

/// UTF-8 with no byte-order mark and '\n' at the ends of lines.
inline std::string plain_text(std::string_view bytes) {
  std::string decoded;
  const bool big_endian = consume(bytes, "\xfe\xff");
  if (big_endian || consume(bytes, "\xff\xfe")) {
    decoded = from_utf16(bytes, big_endian);
    bytes = decoded;
  }
  consume(bytes, "\xef\xbb\xbf");
  std::string out;
  while (!bytes.empty()) {
    append(out, {take_until(bytes, '\r'), "\n"});
    consume(bytes, "\n");
  }
  return out;
}

template <class Content>
struct input_file {
  input_file* next = nullptr;
  std::string path;
  std::uint64_t version = 0;
  std::string error;
  Content content;
};

/// The parsed file from `cache`, read again only if it has changed. Null, with `error` set, if it cannot be used.
/// `parse` returns an error that starts with the path and the line, or nothing.
template <class Content>
const Content* load_input(lasting_list<input_file<Content>>& cache, const std::string& path, const char* what,
                          unsigned limit_mib, std::string (*parse)(std::string_view, std::string_view, Content&),
                          std::string& error) {
  const std::uint64_t version = host::version_of(path);
  input_file<Content>* file = cache.first();
  while (file != nullptr && (file->version != version || file->path != path)) file = file->next;
  if (file == nullptr) {
    std::string bytes;
    const std::string cause = host::read_whole(path, limit_mib, bytes);
    if (!cause.empty()) {
      error = join({"cannot read the ", what, " ", path, ": ", cause});
      return nullptr;
    }
    file = new input_file<Content>;
    file->path = path;
    file->version = version;
    file->error = parse(bytes, path, file->content);
    cache.add(file);
  }
  error = file->error;
  return error.empty() ? &file->content : nullptr;
}

}  // namespace tenure::detail
