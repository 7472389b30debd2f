#include "json_splitter.hpp"

#include "failure.hpp"
#include "wording.hpp"

namespace tenure::tool {
namespace {

using detail::starts_with;

std::string what_it_is(std::string_view start) {
  if (starts_with(start, "\177ELF")) return "it is a program";
  if (starts_with(start, "\x1f\x8b")) return "it is compressed with gzip; unpack it first";
  if (starts_with(start, "==")) return "it looks like a report in text; get one in JSON with `tenure run --json FILE`";
  if (starts_with(start, "<")) return "it looks like HTML or XML";
  return "it does not start with a JSON object";
}

std::string on_line(std::uint64_t line) { return "line " + std::to_string(line); }

}  // namespace

std::string json_splitter::decode(std::string_view bytes) {
  undecoded_ += bytes;
  if (!encoding_ && undecoded_.size() < 3 && !starts_with(undecoded_, "{")) return {};
  std::string_view rest = undecoded_;
  if (!encoding_) encoding_ = detail::take_encoding(rest);
  std::string text = detail::take_as_utf8(rest, *encoding_);
  undecoded_.erase(0, undecoded_.size() - rest.size());
  return text;
}

void json_splitter::start_object(std::string_view rest) {
  if (cut_) throw failure(on_line(current_.line) + " ends in the middle of its object, and more follows");
  if (rest.front() != '{' && objects_ == 0) throw failure("not a report or a recording: " + what_it_is(rest));
  if (rest.front() != '{') throw failure(on_line(line_) + " is not a JSON object");
  current_.line = line_;
}

bool json_splitter::ends_object(char each) {
  if (in_string_) {
    in_string_ = escaped_ || each != '"';
    escaped_ = !escaped_ && each == '\\';
  } else if (each == '"') {
    in_string_ = true;
  } else if ((each == '{' || each == '[') && ++depth_ > max_depth) {
    throw failure(on_line(line_) + " is nested more than " + std::to_string(max_depth) + " deep, which is the limit");
  } else if (each == '}' || each == ']') {
    return --depth_ == 0;
  }
  return false;
}

void json_splitter::check_size() const {
  if (current_.text.size() <= max_line_bytes) return;
  const std::string_view start = std::string_view(current_.text).substr(0, 256);
  if (objects_ > 0 || detail::contains(start, "\"tenure-recording\""))
    throw failure(on_line(current_.line) + " is longer than 1 MiB, which is the limit");
  if (current_.text.size() > max_unknown_bytes && !detail::contains(start, "\"tenure-report\""))
    throw failure("it is larger than 512 MiB, and does not start with the format of a report");
}

std::vector<json_text> json_splitter::feed(std::string_view bytes) {
  const std::string decoded = decode(bytes);
  const char* const text = decoded.data();
  const std::size_t size = decoded.size();
  std::vector<json_text> complete;
  std::size_t from = 0;
  for (std::size_t at = 0; at < size; ++at) {
    const char each = text[at];
    const bool line_end = each == '\n' || each == '\r';
    if (line_end && !(each == '\n' && previous_ == '\r')) ++line_;
    previous_ = each;
    if (depth_ == 0) {
      if (line_end || each == ' ' || each == '\t') continue;
      start_object(std::string_view(decoded).substr(at));
      from = at;
    }
    if (line_end && one_a_line_) {
      cut_ = true;
      depth_ = 0;
    } else if (ends_object(each)) {
      current_.text.append(text + from, at + 1 - from);
      check_size();
      if (objects_++ == 0) one_a_line_ = current_.line == line_;
      complete.push_back({valid_utf8(current_.text), current_.line});
      current_.text = {};
    }
  }
  if (depth_ > 0) current_.text.append(text + from, size - from);
  check_size();
  return complete;
}

}  // namespace tenure::tool
