// Names the words that hold pointers, by the types of the variables and blocks that they are in.
#pragma once

#include <set>

#include "heap_view.hpp"
#include "members.hpp"

namespace tenure::tool::explaining {

class holder_names {
 public:
  /// Reads all of the view's memory.
  explicit holder_names(const heap_view& view);

  /// The member or variable that the word at `address` is part of. Its name is empty if the user has none for it.
  member_path word(std::uintptr_t address);

  /// That name, or else the nearest one that leads to its block, as a container's does to a node.
  std::string owner_of(std::uintptr_t address);

  /// The user's class that the block at `address` is, or was made for; empty if that is not known.
  std::string class_of(std::uintptr_t address);

  /// The words that point into `block`, but for those in itself.
  std::vector<pointer_word> pointers_to(const heap_block& block) const;

 private:
  struct variable {
    local_part part;
    std::string function;
  };

  std::optional<Dwarf_Die> type_of(const heap_block& block);
  std::optional<Dwarf_Die> type_by_table(const heap_block& block) const;
  std::optional<Dwarf_Die> type_by_calls(const heap_block& block) const;
  std::optional<Dwarf_Die> type_by_pointers(const heap_block& block);
  std::string table_of(const heap_block& block) const;
  bool is_contradicted(const heap_block& block, const std::string& class_name) const;
  member_path in_variable(const variable& local, std::uint64_t offset) const;
  member_path in_thread_variable(std::uintptr_t address) const;
  member_path in_global(std::uintptr_t address) const;

  const heap_view& view_;
  const address_space& space_;
  std::vector<variable> variables_;
  std::vector<pointer_word> pointers_;  // In order of value.
  std::map<const heap_block*, std::optional<Dwarf_Die>> types_;
  unsigned depth_ = 0;
};

/// "the local request", or with a member "Request::path".
member_path name_local(const address_space& space, const local_part& part, std::uint64_t offset);

}  // namespace tenure::tool::explaining
