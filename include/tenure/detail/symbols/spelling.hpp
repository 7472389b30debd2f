// Shorter ways to write a function's name.
#pragma once

#include <tenure/detail/base/strings.hpp>

TENURE_DETAIL_OPEN(detail)

/// The size of "operator<<", "operator()" or "operator new" if one starts at `at`, else 0.
inline std::size_t operator_size(std::string_view name, std::size_t at) noexcept {
  std::string_view rest = name.substr(at);
  if ((at != 0 && is_word_character(name[at - 1])) || !consume(rest, "operator")) return 0;
  if (!rest.empty() && is_word_character(rest[0])) return 0;
  if (consume(rest, " ")) {
    while (!rest.empty() && rest[0] != '(' && rest[0] != '<') rest.remove_prefix(1);
    return name.size() - at - rest.size();
  }
  for (std::string_view signs = "() [] <=> <<= >>= ->* << >> <= >= -> < >"; !signs.empty();) {
    if (consume(rest, take_until(signs, ' '))) break;
  }
  return name.size() - at - rest.size();
}

/// The name without return type, template arguments, parameters and anonymous namespaces: "cache::add".
inline std::string short_name(std::string_view name) {
  std::string out;
  unsigned depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    std::string_view rest = name.substr(at);
    if (const std::size_t size = c == 'o' ? operator_size(name, at) : 0) {
      if (depth == 0) append(out, {name.substr(at, size)});
      at += size - 1;
    } else if (depth == 0 && consume(rest, "(anonymous namespace)::")) {
      at = name.size() - rest.size() - 1;
    } else if (c == '<' || c == '(' || starts_with(rest, "[abi:")) {
      ++depth;
    } else if (depth != 0) {
      if (c == '[') ++depth;
      if ((c == '>' && name[at - 1] != '-') || c == ')' || c == ']') --depth;
    } else if (c != ' ') {
      out += c;
    } else if (is_one_of(rest.substr(1), "const volatile") || starts_with(rest, " const ") ||
               starts_with_one_of(rest.substr(1), "& < const::")) {
      while (at + 1 < name.size() && (name[at + 1] == '&' || is_word_character(name[at + 1]))) ++at;
    } else {
      out.clear();  // That was the return type.
    }
  }
  return out.empty() ? join({name}) : out;
}

/// With the standard library's strings as people write them.
inline std::string with_usual_spelling(std::string name) {
  replace_all(name, "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string");
  replace_all(name, "std::basic_string_view<char, std::char_traits<char> >", "std::string_view");
  return name;
}

/// The last part of short_name: "add".
inline std::string unqualified_name(std::string_view name) {
  std::string out = short_name(name);
  const std::size_t scope = out.rfind("::", out.find("operator "));
  if (scope != not_found) out.erase(0, scope + 2);
  return out;
}

TENURE_DETAIL_CLOSE
