// Reads the optional members of a kind. docs/owners.md lists them.
#pragma once

#include <tenure/detail/wrap/naming.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

template <class Void, template <class...> class Probe, class... Args>
struct detector : std::false_type {};
template <template <class...> class Probe, class... Args>
struct detector<std::void_t<Probe<Args...>>, Probe, Args...> : std::true_type {};

template <template <class...> class Probe, class... Args>
constexpr bool detected = detector<void, Probe, Args...>::value;

/// For a static_assert that must wait until its template is used.
template <class...>
constexpr bool never = false;

/// Whether a function argument of a shorthand was given. Comparing the address with null would warn.
template <auto Function>
constexpr bool given = !std::is_null_pointer_v<decltype(Function)>;

template <class Member>
using unless_null = std::enable_if_t<!std::is_null_pointer_v<Member>>;

template <class Kind>
using value_type_member = typename Kind::value_type;
template <class Kind>
using parent_member = typename Kind::parent;
template <class Kind>
using name_member = decltype(Kind::name);
template <class Kind>
using invalid_member = decltype(Kind::invalid);
template <class Kind>
using init_failure_member = decltype(Kind::init_failure);
template <class Kind>
using init_rule_member = unless_null<decltype(Kind::init_succeeded)>;
template <class Kind>
using close_rule_member = unless_null<decltype(Kind::close_succeeded)>;
template <class Kind>
using still_open_member = decltype(Kind::still_open);
template <class Kind>
using start_member = decltype(Kind::start);

template <class Kind>
using repeats_flag = std::enable_if_t<Kind::repeats>;
template <class Kind>
using keeps_errno_flag = std::enable_if_t<Kind::keeps_errno>;
template <class Kind>
using close_after_failed_init_flag = std::enable_if_t<Kind::close_after_failed_init>;

template <class Kind, class... Args>
using init_call = decltype(Kind::init(std::declval<Args>()...));
template <class Kind, class... Args>
using close_call = decltype(Kind::close(std::declval<Args>()...));
template <class Kind, class Status>
using init_rule_call = decltype(Kind::init_succeeded(std::declval<Status>()));
template <class Kind, class Status>
using close_rule_call = decltype(Kind::close_succeeded(std::declval<Status>()));
template <class Kind, class Status>
using still_open_call = decltype(Kind::still_open(std::declval<Status>()));

// A rule that is there but cannot be called still counts, so that it gives an error and is not passed over.
template <class Kind, class Status>
constexpr bool has_init_rule = detected<init_rule_member, Kind> || detected<init_rule_call, Kind, Status>;
template <class Kind, class Status>
constexpr bool has_close_rule = detected<close_rule_member, Kind> || detected<close_rule_call, Kind, Status>;
template <class Kind, class Status>
constexpr bool can_stay_open = detected<still_open_member, Kind> || detected<still_open_call, Kind, Status>;
template <class Kind, class Status>
constexpr bool close_can_fail = has_close_rule<Kind, Status> || can_stay_open<Kind, Status>;

template <class Kind, class Status>
constexpr bool init_can_fail() {
  if constexpr (detected<init_rule_call, Kind, Status>) {
    return !std::is_same_v<init_rule_call<Kind, Status>, std::true_type>;
  } else {
    return false;
  }
}

template <class Kind, class = void>
struct kind_naming {
  using type = std::conditional_t<has_constant_name<Kind>, name_in_member<Kind>,
                                  name_of_struct_or<typename Kind::value_type, name_of_type<Kind>>>;
};
template <class Kind>
struct kind_naming<Kind, std::void_t<typename Kind::name_source>> {
  using type = typename Kind::name_source;
};

template <class Kind>
using name_of_kind = typename kind_naming<Kind>::type;

/// Stands in for a type that is no kind, so that one static_assert is all that the compiler prints.
struct not_a_kind {
  using value_type = void*;
};

template <class Kind>
using kind_or_stand_in = std::conditional_t<detected<value_type_member, Kind>, Kind, not_a_kind>;

template <class Kind, class Status>
constexpr void check_common_members() {
  static_assert(has_constant_name<Kind> || !detected<name_member, Kind>,
                "write the kind's name as: static constexpr const char* name = \"...\";");
  static_assert(!std::is_void_v<Status> || !close_can_fail<Kind, Status>,
                "this closer returns nothing: remove its success rule");
}

TENURE_DETAIL_CLOSE
