// A resource that is a pointer, a number or a small struct, and so can move between holders.
#pragma once

#include <tenure/detail/wrap/lifecycle.hpp>
#include <tenure/detail/wrap/value_traits.hpp>

TENURE_DETAIL_OPEN(detail)

/// A parent given as a raw type is passed to the closer, but no record can match it.
template <class Parent, class = void>
struct parent_traits {
  static constexpr const char* name = "unwrapped parent";
  using view = Parent;

  static resource_type& type() noexcept {
    return stored_type<name_in_member<parent_traits>, resource_form::integer>::value;
  }
  static std::uint64_t identity(const view& parent) noexcept { return bits_of(parent); }
};

template <class Parent>
struct parent_traits<Parent, std::void_t<typename Parent::subject_type>> {
  using view = typename Parent::subject_type::view;

  static resource_type& type() noexcept { return Parent::subject_type::type(); }
  static std::uint64_t identity(const view& parent) noexcept { return Parent::subject_type::identity(parent); }
};

/// The base of a kind whose values a report can describe as it does file descriptors.
struct holds_descriptor {};

struct no_parent {
  using traits = void;
  static constexpr std::uint64_t identity() noexcept { return 0; }
};

/// What a child stores: its parent's value and not its wrapper's address, so the parent can move.
template <class Kind>
struct parent_link {
  using traits = parent_traits<typename Kind::parent>;
  using view = typename traits::view;

  parent_link() noexcept { static_assert(never<Kind>, "this kind has a parent: pass it as the first argument"); }
  constexpr explicit parent_link(no_parent /*yet*/) noexcept {}
  constexpr parent_link(view parent) noexcept : value(parent) {}

  template <class Wrapper, class = std::enable_if_t<std::is_same_v<typename Wrapper::subject_type::view, view>>>
  parent_link(Wrapper& parent) noexcept : value(parent.get()) {}

  [[nodiscard]] std::uint64_t identity() const noexcept { return traits::identity(value); }

  view value{};
};

template <class Kind>
using link_of = std::conditional_t<detected<parent_member, Kind>, parent_link<Kind>, no_parent>;
template <class Kind, class Value>
using close_with_parent_call = close_call<Kind, const typename link_of<Kind>::view&, Value>;

/// All that a handle stores.
template <class Kind>
struct held_value {
  typename Kind::value_type value = value_traits<Kind>::invalid();
  [[no_unique_address]] link_of<Kind> parent{no_parent{}};
};

template <class Kind>
struct by_value {
  using kind = Kind;
  using traits = value_traits<Kind>;
  using view = typename Kind::value_type;
  using parent = typename link_of<Kind>::traits;

  static constexpr bool has_parent = detected<parent_member, Kind>;
  static constexpr bool repeats = detected<repeats_flag, Kind>;
  template <class... Args>
  static constexpr bool accepts = !has_parent && detected<init_call, Kind, view*, Args...>;

  template <class Value>
  static constexpr bool closes = detected<close_with_parent_call, Kind, Value> || detected<close_call, Kind, Value>;

  // As g_clear_error does. A closer of void* would accept the address too, but means the value.
  static constexpr bool closer_takes_address() {
    if constexpr (!std::is_pointer_v<view> || closes<writable_value<Kind>>) {
      return false;
    } else {
      return !closes<void*> && closes<std::decay_t<writable_value<Kind>>*>;
    }
  }

  static constexpr void check() {
    constexpr bool is_kind = !std::is_same_v<Kind, not_a_kind>;
    constexpr bool closable = closes<const view&> || closes<writable_value<Kind>> || closer_takes_address();
    static_assert(is_kind, "write handle<T, close_function>, or handle<Kind> where Kind has a value_type");
    static_assert(closable || !is_kind,
                  "the closer cannot be called as close(T): for a pointer write handle<T*, close_function>, or write a "
                  "kind whose static close(T) calls it");
    if constexpr (closable) traits::check();
    check_common_members<Kind, close_status<by_value>>();
  }

  static resource_type& type() noexcept {
    constexpr resource_form form = traits::is_address                          ? resource_form::pointer
                                   : std::is_base_of_v<holds_descriptor, Kind> ? resource_form::descriptor
                                                                               : resource_form::integer;
    return stored_type<name_of_kind<Kind>, form, repeats>::value;
  }

  static std::uint64_t identity(const view& value) noexcept { return traits::identity(value); }

  [[nodiscard]] constexpr bool present() const noexcept { return traits::valid(held.value); }

  [[nodiscard]] resource describe() const noexcept {
    resource described{&type(), identity(held.value), holder, traits::size(held.value)};
    if constexpr (has_parent) {
      described.parent = held.parent.identity();
      described.parent_type = &parent::type();
      described.has_parent = true;
    }
    return described;
  }

  template <class... Args>
  auto init(Args&&... args) {
    if constexpr (has_parent) {
      return call_init<Kind>(&held.value, held.parent.value, std::forward<Args>(args)...);
    } else {
      return call_init<Kind>(&held.value, std::forward<Args>(args)...);
    }
  }

  auto start() const { return Kind::start(held.value); }

  auto close() const {
    if constexpr (closes<const view&>) {
      return close(held.value);
    } else if constexpr (closer_takes_address()) {
      auto copy = detail::writable(held.value);
      return close(&copy);
    } else {
      return close(detail::writable(held.value));
    }
  }

  template <class Value>
  auto close([[maybe_unused]] const Value& value) const {
    if constexpr (detected<close_with_parent_call, Kind, const Value&>) {
      return Kind::close(held.parent.value, value);
    } else if constexpr (detected<close_call, Kind, const Value&>) {
      return Kind::close(value);
    }
  }

  held_value<Kind> held;
  const void* holder;
};

template <class Value>
using if_pointer = std::enable_if_t<std::is_pointer_v<Value>, int>;

/// Knows a shared_ptr by its `weak_type`, which spares the wrappers <memory>.
template <class Shared, class Pointer>
using if_shares = std::enable_if_t<
    std::is_class_v<typename Shared::weak_type> && std::is_constructible_v<Shared, Pointer, void (*)(Pointer)>, int>;

/// How a pointer may change its type and keep its closer. A `c_cast` keeps the address.
enum class cast { none, up, c_cast, unsafe };

/// Handles convert if these kinds have one closer.
template <class Kind>
struct closes_as : by_value<Kind> {};

template <class From, class To, class Old = typename From::view, class New = typename To::view,
          class Closer = closes_as<typename To::kind>,
          class = std::enable_if_t<std::is_pointer_v<Old> && std::is_pointer_v<New> && !std::is_same_v<Old, New> &&
                                   std::is_same_v<name_of_function<closes_as<typename From::kind>::kind::close>,
                                                  name_of_function<Closer::kind::close>> &&
                                   std::is_same_v<typename From::parent, typename To::parent> &&
                                   From::repeats == To::repeats>>
constexpr cast cast_between() {
  using old_object = std::remove_cv_t<std::remove_pointer_t<Old>>;
  using new_object = std::remove_cv_t<std::remove_pointer_t<New>>;
  constexpr bool closes_void = Closer::template closes<void*>;
  if constexpr (!std::is_convertible_v<Old, New>) {
    const bool drops_const = std::is_convertible_v<New, void*> && !std::is_convertible_v<Old, void*>;
    const bool downcast = std::is_class_v<old_object> && std::is_convertible_v<new_object*, old_object*>;
    return closes_void && !drops_const && !downcast ? cast::c_cast : cast::none;
  } else if constexpr (closes_void && std::is_class_v<new_object> && !std::is_same_v<old_object, new_object>) {
    // Only standard layout promises that a base has the address of the whole.
    return std::is_standard_layout_v<old_object> ? cast::up : cast::unsafe;
  } else {
    return cast::up;
  }
}

template <cast How, class From, class To>
using if_cast = std::enable_if_t<cast_between<typename From::subject_type, To>() == How, int>;

TENURE_DETAIL_CLOSE
