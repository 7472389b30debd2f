#include "page.hpp"

#include <string_view>

#include "shell.hpp"

namespace tenure::tool {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

// In JSON, '<' occurs only inside strings. Without it, nothing can end the script element or open a comment in it.
void append_json(std::string& page, std::string_view json) {
  for (const char each : json) {
    if (each == '<') {
      page += "\\u003c";
    } else {
      page += each;
    }
  }
}

// Each byte becomes the character of the same number, so the page is valid UTF-8 whatever a source file holds.
// The script decodes the bytes.
void append_bytes(std::string& page, std::string_view bytes) {
  page += '"';
  for (const char each : bytes) {
    const auto byte = static_cast<unsigned char>(each);
    if (byte < ' ' || byte > '~' || each == '"' || each == '\\' || each == '<') {
      page += "\\u00";
      page += hex_digits[byte / hex_digits.size()];
      page += hex_digits[byte % hex_digits.size()];
    } else {
      page += each;
    }
  }
  page += '"';
}

void start_element(std::string& page) {
  if (page.back() != '[') page += ",\n";
}

}  // namespace

std::string render_page(const std::string& report_json, const std::vector<std::string>& recording_lines,
                        const std::map<std::string, std::map<unsigned, std::string>>& source_lines) {
  std::string page{page_before_data()};
  page += "{\"report\":";
  append_json(page, report_json.empty() ? std::string_view{"null"} : report_json);
  page += ",\n\"recording\":[";
  for (const std::string& line : recording_lines) {
    start_element(page);
    append_json(page, line);
  }
  page += "],\n\"sources\":[";
  for (const auto& [file, lines] : source_lines) {
    start_element(page);
    page += '[';
    append_bytes(page, file);
    page += ",[";
    for (const auto& [number, text] : lines) {
      start_element(page);
      page += '[' + std::to_string(number) + ',';
      append_bytes(page, text);
      page += ']';
    }
    page += "]]";
  }
  page += "]}";
  page += page_after_data();
  return page;
}

}  // namespace tenure::tool
