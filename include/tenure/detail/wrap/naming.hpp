// The name that a report gives a kind, worked out at compile time and without RTTI.
#pragma once

#include <tenure/detail/registry/events.hpp>
#include <type_traits>

TENURE_DETAIL_OPEN(detail)

struct spelling {
  const char* data;
  std::size_t size;
  const char* suffix = "";

  [[nodiscard]] constexpr spelling after(std::size_t skipped) const { return {data + skipped, size - skipped}; }

  [[nodiscard]] constexpr bool starts_with(const char* prefix) const {
    for (std::size_t at = 0; prefix[at] != '\0'; ++at) {
      if (at == size || data[at] != prefix[at]) return false;
    }
    return true;
  }
};

constexpr spelling spelling_of(const char* text) {
  std::size_t size = 0;
  while (text[size] != '\0') ++size;
  return {text, size};
}

template <class View, class = decltype(View{}.data())>
constexpr spelling spelling_of(View text) {
  return {text.data(), text.size()};
}

// Takes X from "... [with T = X]", less the scopes that g++ and clang spell differently.
constexpr spelling template_argument_in(const char* signature) {
  spelling name = spelling_of(signature);
  while (!name.starts_with("= ")) name = name.after(1);
  name = name.after(name.starts_with("= &") ? 3 : 2);
  --name.size;

  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size; ++at) {
    depth += name.data[at] == '<' ? 1 : name.data[at] == '>' ? -1 : 0;
    if (depth == 0 && (name.after(at).starts_with(")::") || name.after(at).starts_with("}::"))) start = at + 3;
  }
  name = name.after(start);

  // The C library's private tags for types that users know by another name.
  if (name.starts_with("re_pattern_buffer")) return spelling_of("regex_t");
  if (name.starts_with("_IO_FILE") || name.starts_with("_iobuf")) return spelling_of("FILE");
  return name.starts_with("__dirstream") ? spelling_of("DIR") : name;
}

// A name source is a type with a constant `spell()`.

template <class T>
constexpr const char* signature_with_type() {
  return TENURE_DETAIL_SIGNATURE;
}

template <auto Function>
constexpr const char* signature_with_function() {
  return TENURE_DETAIL_SIGNATURE;
}

template <class T>
struct name_of_type {
  static constexpr spelling spell() { return template_argument_in(signature_with_type<std::remove_cv_t<T>>()); }
};

template <auto Function>
struct name_of_function {
  static constexpr spelling spell() { return template_argument_in(signature_with_function<Function>()); }
};

template <class T>
struct name_in_member {
  static constexpr spelling spell() { return spelling_of(T::name); }
};

// Read through its address, since g++ makes a hard error of naming a member that is not static.
template <class T, class = void>
constexpr bool has_constant_name = false;
template <class T>
constexpr bool has_constant_name<T, std::enable_if_t<(spelling_of(*&T::name).size > 0)>> = true;

/// A struct, or a pointer to one, says what the resource is. `int` and `void*` do not.
template <class T, class Fallback, class Object = std::remove_extent_t<std::remove_pointer_t<T>>>
using name_of_struct_or =
    std::conditional_t<std::is_class_v<Object> || std::is_union_v<Object>, name_of_type<Object>, Fallback>;

template <class Tag>
using name_of_tag = std::conditional_t<has_constant_name<Tag>, name_in_member<Tag>, name_of_type<Tag>>;

template <std::size_t Size>
struct fixed_name {
  char text[Size + 1];
};

template <class Source>
constexpr auto copy_name() {
  constexpr spelling name = Source::spell();
  constexpr std::size_t size = name.size + spelling_of(name.suffix).size;
  fixed_name<size> copy{};
  for (std::size_t at = 0; at < size; ++at)
    copy.text[at] = at < name.size ? name.data[at] : name.suffix[at - name.size];
  return copy;
}

template <class Source>
struct TENURE_DETAIL_PER_MODULE stored_name {
  static constexpr auto value = copy_name<Source>();
};

template <class Source, resource_form Form, bool Repeats = false>
struct TENURE_DETAIL_PER_MODULE stored_type {
  static inline resource_type value{stored_name<Source>::value.text, sizeof(stored_name<Source>::value.text) - 1, Form,
                                    Repeats};
};

TENURE_DETAIL_CLOSE
