#include "json_splitter.hpp"

#include "failure.hpp"
#include "unicode.hpp"

namespace tenure::tool {
namespace {

bool starts_with(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }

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
  std::string text;
  if (encoding_ == encoding::unknown) {
    if (undecoded_.size() < 3 && !starts_with(undecoded_, "{")) return text;
    encoding_ = starts_with(undecoded_, "\xff\xfe")   ? encoding::utf16_little
                : starts_with(undecoded_, "\xfe\xff") ? encoding::utf16_big
                                                      : encoding::utf8;
    undecoded_.erase(0, encoding_ != encoding::utf8 ? 2 : starts_with(undecoded_, "\xef\xbb\xbf") ? 3 : 0);
  }
  if (encoding_ == encoding::utf8) {
    text.swap(undecoded_);
    return text;
  }
  const std::size_t high = encoding_ == encoding::utf16_little ? 1 : 0;
  const auto unit = [&](std::size_t at) {
    return static_cast<char32_t>(static_cast<unsigned char>(undecoded_[at + high]) * 256U +
                                 static_cast<unsigned char>(undecoded_[at + 1 - high]));
  };
  std::size_t at = 0;
  for (; at + 2 <= undecoded_.size(); at += 2) {
    char32_t character = unit(at);
    if (character >> 10U == 0xd800U >> 10U) {
      if (at + 4 > undecoded_.size()) break;
      if (unit(at + 2) >> 10U == 0xdc00U >> 10U) {
        at += 2;
        character = 0x10000 + ((character & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
      }
    }
    append_character(text, character);
  }
  undecoded_.erase(0, at);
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
  if (objects_ > 0 ||
      std::string_view(current_.text).substr(0, 256).find("\"tenure-recording\"") != std::string::npos) {
    throw failure(on_line(current_.line) + " is longer than 1 MiB, which is the limit");
  }
  if (current_.text.size() > max_report_bytes) throw failure("it is larger than 512 MiB, which is the limit");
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
      current_.text.clear();
    }
  }
  if (depth_ > 0) current_.text.append(text + from, size - from);
  check_size();
  return complete;
}

}  // namespace tenure::tool
