// What a handle's kind says about its values: which are invalid, what identifies one, and how large it is.
#pragma once

#include <tenure/detail/wrap/kind_traits.hpp>

TENURE_DETAIL_OPEN(detail)

/// A number or address as it is; any other value as the FNV-1a hash of its bytes.
template <class T>
std::uint64_t bits_of(const T& value) noexcept {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<std::uintptr_t>(value);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return static_cast<std::uint64_t>(value);
  } else {
    const auto* bytes = reinterpret_cast<const unsigned char*>(&value);
    std::uint64_t hash = 0xcbf29ce484222325;
    for (std::size_t at = 0; at < sizeof(T); ++at) hash = (hash ^ bytes[at]) * 0x100000001b3;
    return hash;
  }
}

/// Negative, zero or positive. Unrelated pointers are ordered as numbers.
template <class T>
int compare_keys(const T& left, const T& right) noexcept {
  if constexpr (std::is_pointer_v<T>) {
    return compare_keys(bits_of(left), bits_of(right));
  } else if constexpr (std::is_scalar_v<T>) {
    return left == right ? 0 : left < right ? -1 : 1;
  } else {
    return TENURE_DETAIL_STD(memcmp)(&left, &right, sizeof(T));
  }
}

/// A `const T*` is retained and closed as a `T*`, just as `delete` accepts one.
template <class T>
const T& writable(const T& value) noexcept {
  return value;
}
template <class T>
T* writable(const T* value) noexcept {
  return const_cast<T*>(value);
}

template <class Kind>
using writable_value = decltype(detail::writable(std::declval<const typename Kind::value_type&>()));
template <class Kind>
using invalid_call = decltype(Kind::invalid());
template <class Kind>
using valid_call = decltype(Kind::valid(std::declval<const typename Kind::value_type&>()));
template <class Kind>
using key_call = decltype(Kind::key(std::declval<const typename Kind::value_type&>()));
template <class Kind>
using size_call = decltype(Kind::size(std::declval<const typename Kind::value_type&>()));
template <class T>
using complete_struct = std::enable_if_t<std::is_class_v<T> || std::is_union_v<T>, decltype(sizeof(T))>;

template <class Kind>
struct value_traits {
  using value_type = typename Kind::value_type;

  static constexpr auto key(const value_type& value) noexcept {
    if constexpr (detected<key_call, Kind>) {
      return Kind::key(value);
    } else {
      return value;
    }
  }

  using key_type = decltype(key(std::declval<const value_type&>()));
  static constexpr bool is_address = std::is_pointer_v<key_type>;

  static constexpr void check() {
    static_assert(std::is_trivially_copyable_v<value_type>, "a handle holds a pointer, a number or a plain C struct");
    static_assert(std::is_pointer_v<value_type> || detected<invalid_member, Kind>,
                  "state the value that means 'no resource': handle<int, close_function, -1>, or invalid in a kind");
    static_assert(std::is_scalar_v<key_type> || std::has_unique_object_representations_v<key_type>,
                  "this struct has padding or floating-point members: give the kind a static key(value) that returns "
                  "the pointer or number that identifies it");
  }

  static constexpr value_type invalid() noexcept {
    if constexpr (detected<invalid_call, Kind>) {
      return Kind::invalid();
    } else if constexpr (detected<invalid_member, Kind>) {
      return Kind::invalid;
    } else {
      return {};
    }
  }

  static constexpr bool valid(const value_type& value) noexcept {
    if constexpr (detected<valid_call, Kind>) {
      return Kind::valid(value);
    } else if constexpr (is_address) {
      return key(value) != nullptr && key(value) != key(invalid());
    } else {
      return compare(value, invalid()) != 0;
    }
  }

  static int compare(const value_type& left, const value_type& right) noexcept {
    return compare_keys(key(left), key(right));
  }

  static std::uint64_t identity(const value_type& value) noexcept { return bits_of(key(value)); }

  static std::size_t size([[maybe_unused]] const value_type& value) noexcept {
    if constexpr (detected<size_call, Kind>) {
      return Kind::size(value);
    } else if constexpr (std::is_pointer_v<value_type> &&
                         detected<complete_struct, std::remove_pointer_t<value_type>>) {
      return sizeof(std::remove_pointer_t<value_type>);
    } else {
      return 0;
    }
  }
};

// The options of `handle<T, Close, Options...>` are invalid values and at most one success rule, in any order.

template <auto Option>
constexpr bool is_rule = std::is_function_v<std::remove_pointer_t<decltype(Option)>>;

template <class T, auto... Options>
struct handle_options {
  static constexpr bool listed(const T& /*value*/) noexcept { return false; }
};

template <auto Rule, class Rest>
struct rule_option : Rest {
  static constexpr auto close_succeeded = Rule;
};

template <class T, auto Invalid, class Rest>
struct invalid_option : Rest {
  static constexpr T invalid() noexcept {
    if constexpr (std::is_pointer_v<T> && std::is_integral_v<decltype(Invalid)>) {
      return reinterpret_cast<T>(static_cast<std::intptr_t>(Invalid));
    } else {
      return static_cast<T>(Invalid);
    }
  }

  static bool listed(const T& value) noexcept { return value == invalid() || Rest::listed(value); }

  static bool valid(const T& value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return value != nullptr && !listed(value);
    } else {
      return !listed(value);
    }
  }
};

template <class T, auto First, auto... Rest>
struct handle_options<T, First, Rest...>
    : std::conditional_t<is_rule<First>, rule_option<First, handle_options<T, Rest...>>,
                         invalid_option<T, First, handle_options<T, Rest...>>> {};

/// The kind that `handle<T, Close, Options...>` is short for.
template <class T, auto Close, auto... Options>
struct closing_function : handle_options<T, Options...> {
  using value_type = T;
  using name_source = name_of_struct_or<T, name_of_function<Close>>;
  static constexpr auto close = Close;
};

template <class T, auto Close, auto... Options>
using handle_kind = std::conditional_t<given<Close>, closing_function<T, Close, Options...>, kind_or_stand_in<T>>;

TENURE_DETAIL_CLOSE
