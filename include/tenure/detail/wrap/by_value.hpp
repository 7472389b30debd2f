// A resource that is a pointer, a number or a small struct, and so can move between holders.
#pragma once

#include <tenure/detail/wrap/lifecycle.hpp>
#include <tenure/detail/wrap/value_traits.hpp>

namespace tenure::detail {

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

struct no_parent_yet {};

/// What a child stores: its parent's value and not its wrapper's address, so the parent can move.
template <class Kind, bool = detected<parent_member, Kind>>
struct parent_link {
  constexpr parent_link() noexcept = default;
  constexpr explicit parent_link(no_parent_yet /*tag*/) noexcept {}

  static constexpr std::uint64_t identity() noexcept { return 0; }
};

template <class Kind>
struct parent_link<Kind, true> {
  using traits = parent_traits<typename Kind::parent>;
  using view = typename traits::view;

  parent_link() noexcept { static_assert(never<Kind>, "this kind has a parent: pass it as the first argument"); }
  constexpr explicit parent_link(no_parent_yet /*tag*/) noexcept {}
  constexpr parent_link(view parent) noexcept : value(parent) {}

  template <class Wrapper, class = std::enable_if_t<std::is_same_v<typename Wrapper::subject_type::view, view>>>
  parent_link(Wrapper& parent) noexcept : value(parent.get()) {}

  [[nodiscard]] std::uint64_t identity() const noexcept { return traits::identity(value); }

  view value{};
};

/// All that a handle stores.
template <class Kind>
struct held_value {
  typename Kind::value_type value = value_traits<Kind>::invalid();
  [[no_unique_address]] parent_link<Kind> parent{no_parent_yet{}};
};

template <class Kind>
struct by_value {
  using kind = Kind;
  using traits = value_traits<Kind>;
  using view = typename Kind::value_type;

  static constexpr bool has_parent = detected<parent_member, Kind>;
  static constexpr bool repeats = detected<repeats_flag, Kind>;
  template <class... Args>
  static constexpr bool accepts = !has_parent && detected<init_call, Kind, view*, Args...>;

  static constexpr bool closer_takes_parent() {
    if constexpr (has_parent) {
      return detected<close_call, Kind, const typename parent_link<Kind>::view&, const view&>;
    } else {
      return false;
    }
  }

  static constexpr void check() {
    constexpr bool is_kind = !std::is_same_v<Kind, not_a_kind>;
    constexpr bool closable = closer_takes_parent() || detected<close_call, Kind, const view&>;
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

  [[nodiscard]] bool present() const noexcept { return traits::valid(held.value); }

  [[nodiscard]] resource describe() const noexcept {
    resource described{&type(), identity(held.value), holder, traits::size(held.value)};
    if constexpr (has_parent) {
      described.parent = held.parent.identity();
      described.parent_type = &parent_link<Kind>::traits::type();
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
    if constexpr (closer_takes_parent()) {
      return Kind::close(held.parent.value, held.value);
    } else if constexpr (detected<close_call, Kind, const view&>) {
      return Kind::close(held.value);
    }
  }

  held_value<Kind> held;
  const void* holder;
};

}  // namespace tenure::detail
