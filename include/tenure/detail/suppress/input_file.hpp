// Text files that users supply: read once, whatever editor saved them.
#pragma once

#include <tenure/detail/base/lasting_list.hpp>
#include <tenure/detail/base/unicode.hpp>
#include <tenure/detail/os/files.hpp>

TENURE_DETAIL_OPEN(detail)

/// UTF-8 with no byte-order mark and '\n' at the ends of lines.
inline std::string plain_text(std::string_view bytes) {
  const encoding saved_as = take_encoding(bytes);
  const std::string decoded = take_as_utf8(bytes, saved_as);
  bytes = decoded;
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

TENURE_DETAIL_CLOSE
