// Writes JSON, one field after another.
#pragma once

#include <tenure/detail/base/unicode.hpp>

TENURE_DETAIL_OPEN(detail)

/// Adds `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
inline void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  const char *plain = text.data(), *const end = plain + text.size();
  for (const char* at = plain; at != end;) {
    // Through pointers, since a view's members are calls in a debug build.
    if (*at >= 0x20 && *at < 0x7f && *at != '"' && *at != '\\') {
      ++at;
      continue;
    }
    std::string_view rest(at, static_cast<std::size_t>(end - at));
    const char32_t code = take_character(rest);
    if (code < 0x80 || code == not_a_character) {
      out.append(plain, static_cast<std::size_t>(at - plain)) += '\\';
      out += code == '"' || code == '\\' ? std::string(1, *at) : 'u' + in_base(code < 0x80 ? code : 0xfffd, 16, 4);
      plain = rest.data();
    }
    at = rest.data();
  }
  out.append(plain, static_cast<std::size_t>(end - plain)) += '"';
}

/// Each function adds the field `name` or, if that is null, an element.
class json_writer {
 public:
  enum class spacing : std::uint8_t { tight, airy };

  explicit json_writer(spacing style) noexcept : space_(style == spacing::airy ? " " : "") {}

  void raw(const char* name, std::string_view value) {
    if (needs_comma_) out.append(",").append(space_);
    if (name != nullptr) out.append("\"").append(name).append("\":").append(space_);
    out.append(value.data(), value.size());
    needs_comma_ = true;
  }
  void number(const char* name, std::uint64_t value) { raw(name, decimal(value)); }
  void flag(const char* name, bool value) { raw(name, value ? "true" : "false"); }
  void text(const char* name, std::string_view value) {
    raw(name, "");
    append_json_string(out, value);
  }

  /// Any number of opening brackets.
  void open(const char* name, const char* brackets) {
    raw(name, brackets);
    needs_comma_ = false;
  }
  /// Any number of closing brackets.
  void close(const char* brackets) {
    out += brackets;
    needs_comma_ = true;
  }

  /// Begins an object that is an element, on a line of its own.
  void open_line(const char* indent) {
    new_line(indent);
    open(nullptr, "{");
  }
  void new_line(const char* indent) {
    out.append(needs_comma_ ? ",\n" : "\n").append(indent);
    needs_comma_ = false;
  }

  std::string out;

 private:
  const char* space_;
  bool needs_comma_ = false;
};

TENURE_DETAIL_CLOSE
