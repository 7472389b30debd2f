// A resource that is a struct at a fixed address, or has no object at all.
#pragma once

#include <new>
#include <tenure/detail/wrap/lifecycle.hpp>

TENURE_DETAIL_OPEN(detail)

/// The kind that `owner<T, Init, Exit>` is short for.
template <class T, auto Init, auto Exit, auto InitRule, auto ExitRule>
struct function_pair {
  using value_type = T;
  using name_source = name_of_struct_or<T, name_of_function<Init>>;
  static constexpr auto init = Init;
  static constexpr auto close = Exit;
  static constexpr auto init_succeeded = InitRule;
  static constexpr auto close_succeeded = ExitRule;
};

template <class T, auto Init, auto Exit, auto InitRule, auto ExitRule>
using owner_kind =
    std::conditional_t<given<Init>, function_pair<T, Init, Exit, InitRule, ExitRule>, kind_or_stand_in<T>>;

template <class Kind>
struct in_place {
  using kind = Kind;
  using value_type = typename Kind::value_type;
  using view = std::remove_extent_t<value_type>*;  // An array type such as mpz_t decays, as it does in C.

  static constexpr bool objectless = std::is_void_v<value_type>;
  template <class... Args>
  static constexpr bool accepts =
      objectless ? detected<init_call, Kind, Args...> : detected<init_call, Kind, const view&, Args...>;

  static constexpr void check() {
    constexpr bool is_kind = !std::is_same_v<Kind, not_a_kind>;
    constexpr bool closable = objectless ? detected<close_call, Kind> : detected<close_call, Kind, view>;
    static_assert(is_kind, "write owner<T, init_function, exit_function>, or owner<Kind> where Kind has a value_type");
    static_assert(closable || !is_kind,
                  "the exit function cannot be called as exit(T*): write a kind whose static close(T*) calls it");
    static_assert(!detected<parent_member, Kind>, "an owner has no room for a parent: use tenure::handle");
    check_common_members<Kind, close_status<in_place>>();
  }

  static resource_type& type() noexcept { return stored_type<name_of_kind<Kind>, resource_form::in_place>::value; }
  static std::uint64_t identity(view target) noexcept { return number_of(target); }
  static constexpr bool present() noexcept { return true; }

  [[nodiscard]] resource describe() const noexcept {
    resource described{&type(), identity(object), holder};
    if constexpr (!objectless) described.bytes = sizeof(value_type);
    return described;
  }

  template <class... Args>
  auto init(Args&&... args) const {
    if constexpr (objectless) {
      return call_init<Kind>(std::forward<Args>(args)...);
    } else {
      return call_init<Kind>(object, std::forward<Args>(args)...);
    }
  }

  auto start() const {
    if constexpr (objectless) {
      return Kind::start();
    } else {
      return Kind::start(object);
    }
  }

  auto close() const {
    if constexpr (objectless && detected<close_call, Kind>) {
      return Kind::close();
    } else if constexpr (!objectless && detected<close_call, Kind, view>) {
      return Kind::close(object);
    }
  }

  view object;
  const void* holder;
};

/// Clears padding too. A struct with constructors of its own is value-initialised instead.
template <class T>
void zero(std::remove_extent_t<T>* object) {
  if constexpr (std::is_void_v<T>) {
    static_cast<void>(object);
  } else if constexpr (std::is_trivially_default_constructible_v<T>) {
    TENURE_DETAIL_STD(memset)(const_cast<void*>(static_cast<const volatile void*>(object)), 0, sizeof(T));
  } else {
    object->~T();
    ::new (static_cast<void*>(object)) T();
  }
}

/// Holds the struct of an owner. `zero` gives it its first value.
template <class T>
struct storage {
  std::remove_extent_t<T>* address() noexcept {
    if constexpr (std::is_array_v<T>) {
      return value;
    } else {
      return TENURE_DETAIL_STD(addressof)(value);
    }
  }
  const std::remove_extent_t<T>* address() const noexcept { return const_cast<storage*>(this)->address(); }

  T value;
};

template <>
struct storage<void> {
  void* address() noexcept { return this; }
  [[nodiscard]] const void* address() const noexcept { return this; }
};

/// Reports an init of something that is live, and closes it so that it is not lost.
template <class Subject>
void close_before_second_init(const Subject& subject) noexcept {
  note_misuse(subject, "initialised twice");
  close_unattended(subject);
}

TENURE_DETAIL_CLOSE
