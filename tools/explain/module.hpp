// What a program or library says of itself in its ELF and DWARF sections. Addresses here are those of the file.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tenure/detail/symbols/frame.hpp>
#include <tenure/detail/symbols/symbol_table.hpp>
#include <utility>
#include <vector>

#include "../preload/testimony.hpp"

namespace tenure::tool::explaining {

using address_range = testimony::range;

/// The entry that an attribute refers to, also through a declaration or an abstract instance.
std::optional<Dwarf_Die> referred(Dwarf_Die entry, unsigned attribute);
std::string name_of(Dwarf_Die entry);
std::vector<Dwarf_Die> children_of(Dwarf_Die entry);

/// One function at an address. All but the last were inlined into the next.
struct scope {
  frame call;
  std::optional<Dwarf_Die> function;  ///< Missing unless there is debug information about variables.
  std::vector<Dwarf_Die> variables;
  bool is_optimised = false;
};

class module {
 public:
  /// Null unless the file is ELF. The DWARF of one that is not the user's is left unread, since libc's is large.
  static std::unique_ptr<module> open(const std::string& path, bool is_users);
  module(const module&) = delete;
  module& operator=(const module&) = delete;
  ~module();

  const std::string path;
  const bool is_users;
  address_range extent{};
  std::vector<address_range> writable;
  std::uintptr_t thread_bytes = 0;  ///< Of its thread-local variables.

  const detail::symbol_table& symbols();

  /// The function that an entry of the global offset table is for, even before it is bound; or nothing.
  std::string import_at(std::uintptr_t entry);

  /// Innermost first, and never empty.
  const std::vector<scope>& scopes_at(std::uintptr_t address);

  /// How to find the caller's registers, or null.
  Dwarf_Frame* unwinding_at(std::uintptr_t address);

  /// The type of the variable that starts at `address`.
  std::optional<Dwarf_Die> type_of_global(std::uintptr_t address);

  /// The thread-local variable that lies `offset` bytes into this module's part, and where it starts.
  std::optional<std::pair<std::uintptr_t, Dwarf_Die>> thread_variable_at(std::uintptr_t offset);

  /// The qualified name of a class that this file only declares there, or nothing.
  std::string name_declared_by(Dwarf_Die declaration);

  /// Nothing unless classes of just one size go by that name.
  std::optional<Dwarf_Die> definition_of(const std::string& name);

 private:
  struct stretch {
    address_range range;
    Dwarf_Die entry;
  };

  module(std::string file, bool users) :path(std::move(file)), is_users(users) {}
  Dwarf* dwarf();
  static void add_stretches(std::vector<stretch>& to, Dwarf_Die entry);
  static void add_functions(std::vector<stretch>& to, Dwarf_Die parent);
  static std::optional<Dwarf_Die> covering(const std::vector<stretch>& all, std::uintptr_t address);
  std::vector<scope> read_scopes(std::uintptr_t address);
  void index_names();
  void index_names(Dwarf_Die parent, const std::string& outer);

  Dwfl* session_ = nullptr;
  Dwfl_Module* file_ = nullptr;
  std::optional<Dwarf*> dwarf_;
  std::optional<detail::symbol_table> symbols_;
  std::optional<std::map<std::uintptr_t, std::string>> imports_;
  std::vector<stretch> units_;
  std::map<void*, std::vector<stretch>> functions_;  // By unit.
  std::map<std::uintptr_t, std::vector<scope>> scopes_;
  std::map<std::uintptr_t, Dwarf_Frame*> unwinding_;
  bool has_index_ = false;
  std::map<std::uintptr_t, Dwarf_Die> globals_, thread_variables_;
  std::map<std::string, std::optional<Dwarf_Die>> classes_;
  std::map<void*, std::string> declared_;
};

}  // namespace tenure::tool::explaining
