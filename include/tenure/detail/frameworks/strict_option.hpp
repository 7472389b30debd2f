// The one option that a test suite reads with tracking off. It then has no runtime and may be C++11, so this repeats
// the syntax of settings/parse.hpp; tests/frameworks/test_builds.py compares the two.
#pragma once

#include <cstdlib>
#include <cstring>
#include <string>
#include <tenure/detail/base/config.hpp>

TENURE_DETAIL_OPEN(detail)

/// Takes one value off `text`. Commas and blanks end it only before the next key.
inline std::string take_option_value(const char*& text) {
  const char* const blanks = " \t\n\v\f\r";
  const char* first = text;
  if (*first == '\'' || *first == '"') {
    const char* const quote = std::strchr(first + 1, *first);
    text = quote != nullptr ? quote + 1 : first + std::strlen(first);
    return quote != nullptr ? std::string(first + 1, static_cast<std::size_t>(quote - first - 1)) : std::string();
  }
  for (; *text != '\0' && *text != ':'; ++text) {
    const char* const next = text + std::strspn(text, ":, \t\n\v\f\r");
    const std::size_t key = std::strspn(next, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (next != text && (*next == '\0' || (key != 0 && next[key] == '='))) break;
  }
  while (first != text && std::strchr(blanks, *first) != nullptr) ++first;
  return {first, static_cast<std::size_t>(text - first)};
}

/// Whether TENURE_OPTIONS sets `strict`, with no `detect_leaks=0` after it.
inline bool environment_asks_for_strict() {
  bool strict = false;
  const char* text = std::getenv("TENURE_OPTIONS");
  while (text != nullptr && *(text += std::strspn(text, ":, \t\n\v\f\r")) != '\0') {
    const std::string key(text, std::strcspn(text, "=:, \t\r\n"));
    text += key.size();
    if (*text != '=') continue;
    const std::string value = take_option_value(++text);
    const bool on = value == "1" || value == "true" || value == "yes" || value == "on";
    const bool off = value == "0" || value == "false" || value == "no" || value == "off";
    if (key == "strict" && (on || off)) strict = on;
    if (key == "detect_leaks" && off) strict = false;
  }
  return strict;
}

TENURE_DETAIL_CLOSE
