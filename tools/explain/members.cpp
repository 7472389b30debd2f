#include "members.hpp"

#include <dwarf.h>

namespace tenure::tool::explaining {
namespace {

bool is_class(Dwarf_Die type) {
  const int tag = dwarf_tag(&type);
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

std::string bare_name(Dwarf_Die type) {
  const std::string name = name_of(type);
  return name.substr(0, name.find('<'));
}

bool is_standard(Dwarf_Die type) {
  const char* const file = dwarf_decl_file(&type);
  return file != nullptr ? detail::contains(file, "/c++/") : detail::starts_with(name_of(type), "_");
}

bool has_function(Dwarf_Die type, const std::string& name) {
  const std::vector<Dwarf_Die> parts = children_of(type);
  return std::any_of(parts.begin(), parts.end(), [&](const Dwarf_Die& each) { return bare_name(each) == name; });
}

/// A virtual base and a static member have no fixed place.
std::optional<std::uint64_t> offset_of(Dwarf_Die member) {
  Dwarf_Attribute attribute;
  Dwarf_Word offset = 0;
  if (dwarf_hasattr(&member, DW_AT_declaration) != 0 || dwarf_hasattr(&member, DW_AT_bit_size) != 0) return {};
  if (dwarf_attr(&member, DW_AT_data_member_location, &attribute) == nullptr) return 0;
  return dwarf_formudata(&attribute, &offset) == 0 ? std::optional(offset) : std::nullopt;
}

class member_search {
 public:
  explicit member_search(const address_space& space) : space_(space) {}

  /// False if nothing starts there. `owner` stands in for the name of a class that has none.
  bool enter(std::optional<Dwarf_Die> given, std::uint64_t offset, member_path& path, std::string owner = {}) {
    if (given && dwarf_tag(&*given) == DW_TAG_typedef) owner = name_of(*given);
    std::optional<Dwarf_Die> type = plain_type(space_, given);
    if (!type || ++steps_ > most_steps) return false;
    if (is_class(*type)) return enter_class(*type, offset, path, owner);
    const int tag = dwarf_tag(&*type);
    if (tag == DW_TAG_array_type) {
      const std::optional<Dwarf_Die> element = referred(*type, DW_AT_type);
      const std::uint64_t size = size_of(plain_type(space_, element));
      return size != 0 && enter(element, offset % size, path);
    }
    path.is_pointer = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    if (path.is_pointer) path.pointee = referred(*type, DW_AT_type);
    return offset == 0;
  }

 private:
  static constexpr unsigned most_steps = 10000;  // Damaged information may lead in a circle.

  bool enter_class(Dwarf_Die type, std::uint64_t offset, member_path& path, const std::string& alias) {
    const std::string name = bare_name(type), owner = !name.empty()                      ? name
                                                      : has_function(type, "operator()") ? "lambda"
                                                                                         : alias;
    const bool is_counting = detail::is_one_of(name, "shared_ptr intrusive_ptr");
    const bool is_library = is_standard(type) || is_counting;
    path.is_shared = path.is_shared || is_counting;
    path.owns = path.owns || is_counting;
    if (name == "weak_ptr" || name == "reference_wrapper" || detail::contains(name, "iterator")) {
      path.owns = false;
      path.is_borrowed = true;
      path.is_pointer = true;
      return true;
    }
    if (is_library && path.container.empty() && !is_counting && !detail::starts_with(name, "_") && !name.empty())
      path.container = "std::" + name;
    // libstdc++ keeps the value of a node in bytes.
    if (detail::starts_with(name, "__aligned_")) return enter(first_type_argument(type), offset, path);
    std::optional<member_path> best;
    for (Dwarf_Die each : children_of(type)) {
      const bool is_base = dwarf_tag(&each) == DW_TAG_inheritance;
      const std::optional<std::uint64_t> start =
          is_base || dwarf_tag(&each) == DW_TAG_member ? offset_of(each) : std::nullopt;
      if (!start || offset < *start) continue;
      const std::optional<Dwarf_Die> inner = referred(each, DW_AT_type);
      const std::uint64_t size = size_of(plain_type(space_, inner));
      if (size != 0 && offset - *start >= size) continue;
      member_path tried = path;
      std::string member = name_of(each);
      if (owner == "lambda" && detail::starts_with(member, "__")) member.erase(0, 2);
      if (!is_library && !is_base && !member.empty())
        tried = {owner.empty() ? member : detail::join({owner, "::", member}), {}, {}, has_function(type, "~" + name)};
      // What the library keeps for the user is no link of its own.
      if (is_library && !is_base && !tried.is_shared)
        tried.owns = !detail::is_one_of(member, "first second _M_storage _M_value _M_elems");
      if (!enter(inner, offset - *start, tried, owner)) continue;
      // Of a union, only a member that is the one pointer there can be told.
      if (best && best->is_pointer && tried.is_pointer && dwarf_tag(&type) == DW_TAG_union_type) {
        path.is_pointer = true;
        return true;
      }
      if (!best || (tried.is_pointer && !best->is_pointer)) best = tried;
    }
    if (best) path = *best;
    return best.has_value();
  }

  const address_space& space_;
  unsigned steps_ = 0;
};

}  // namespace

std::optional<Dwarf_Die> plain_type(const address_space& space, std::optional<Dwarf_Die> type) {
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return {};
  if (const std::optional<Dwarf_Die> in_unit = referred(*type, DW_AT_signature)) type = in_unit;
  if (dwarf_hasattr(&*type, DW_AT_declaration) == 0) return type;
  std::string name;
  for (const loaded_module& each : space.modules) name += each.file->name_declared_by(*type);
  for (const loaded_module& each : space.modules) {
    if (const std::optional<Dwarf_Die> defined = name.empty() ? std::nullopt : each.file->definition_of(name))
      return defined;
  }
  return type;
}

std::uint64_t size_of(std::optional<Dwarf_Die> type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(&*type, &size) == 0 ? size : 0;
}

std::string users_name(Dwarf_Die type) { return is_class(type) && !is_standard(type) ? bare_name(type) : ""; }

std::optional<Dwarf_Die> first_type_argument(Dwarf_Die entry) {
  for (Dwarf_Die each : children_of(entry)) {
    if (dwarf_tag(&each) == DW_TAG_template_type_parameter) return referred(each, DW_AT_type);
  }
  const std::optional<Dwarf_Die> origin = referred(entry, DW_AT_abstract_origin);
  return origin && origin->addr != entry.addr ? first_type_argument(*origin) : std::nullopt;
}

std::string class_pointed_at(const address_space& space, const member_path& pointer, std::uint64_t size) {
  const std::optional<Dwarf_Die> type = plain_type(space, pointer.pointee);
  return type && size_of(type) == size ? users_name(*type) : "";
}

member_path member_at(const address_space& space, Dwarf_Die type, std::uint64_t offset) {
  member_path path;
  return member_search(space).enter(type, offset, path) ? path : member_path{};
}

}  // namespace tenure::tool::explaining
