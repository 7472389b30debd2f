// Finds which member of a type lies at an offset.
#pragma once

#include "address_space.hpp"

namespace tenure::tool::explaining {

struct member_path {
  std::string name;                  ///< The innermost that is not the standard library's: "Request::path".
  std::string container;             ///< The outermost class of the standard library inside that: "std::vector".
  std::optional<Dwarf_Die> pointee;  ///< If it is a pointer to a known type.
  bool has_destructor = false;       ///< The class of that member has one of the user's.
  bool is_pointer = false;
  bool owns = false;         ///< It is in a smart pointer that owns, or links the parts of a standard container.
  bool is_borrowed = false;  ///< It is in an iterator or a weak_ptr.
  bool is_shared = false;    ///< It is in a smart pointer that counts references.
};

/// Without typedefs and qualifiers, and defined if any module of the user's defines it.
std::optional<Dwarf_Die> plain_type(const address_space& space, std::optional<Dwarf_Die> type);

/// 0 if it is not known.
std::uint64_t size_of(std::optional<Dwarf_Die> type);

/// The name of a class of the user's, without template arguments; empty for any other type.
std::string users_name(Dwarf_Die type);

/// The first type among the template arguments of a class or function.
std::optional<Dwarf_Die> first_type_argument(Dwarf_Die entry);

/// The user's class that `pointer` is declared to point at, if it has `size` bytes.
std::string class_pointed_at(const address_space& space, const member_path& pointer, std::uint64_t size);

member_path member_at(const address_space& space, Dwarf_Die type, std::uint64_t offset);

}  // namespace tenure::tool::explaining
