// Where a process has its modules, and how to read its memory.
#pragma once

#include <functional>
#include <string_view>

#include "module.hpp"

namespace tenure::tool::explaining {

bool is_preload(std::string_view path) noexcept;

/// The files that have been opened. They serve every run.
class module_shelf {
 public:
  module_shelf(std::string path, std::string folders) : program(std::move(path)), third_party(std::move(folders)) {}

  const std::string program, third_party;

  /// Null if it is not ELF.
  module* open(const std::string& path);

  /// Neither a library's, the standard library's nor tenure's.
  [[nodiscard]] bool is_users(const frame& call) const;

 private:
  std::map<std::string, std::unique_ptr<module>> modules_;
};

struct loaded_module {
  module* file;
  std::uintptr_t bias;
};

class address_space {
 public:
  /// Returns how many bytes it could copy from the start.
  using reader = std::function<std::size_t(void* to, std::uintptr_t from, std::size_t size)>;

  address_space(module_shelf& files, reader read) : shelf(files), copy(std::move(read)) {}

  module_shelf& shelf;
  reader copy;
  std::vector<loaded_module> modules;
  address_range hooks{};  ///< tenure's malloc and the like, which a program may have linked.

  /// `maps` is the text of /proc/PID/maps.
  void load(std::string_view maps);

  /// Its `file` is null if there is none.
  [[nodiscard]] loaded_module module_at(std::uintptr_t address) const;

  /// The functions at an address in the process; empty in no module, in the hooks and in the preload library.
  [[nodiscard]] const std::vector<scope>& scopes_at(std::uintptr_t address) const;

  /// The symbol whose extent has an address in the process, or null.
  [[nodiscard]] const detail::symbol_table::symbol* symbol_at(std::uintptr_t address) const;

  /// 0 if it cannot be read.
  [[nodiscard]] std::uintptr_t word_at(std::uintptr_t address) const;
};

/// Whether the innermost function at `place` is the user's.
bool is_users_place(const address_space& space, std::uintptr_t place);

}  // namespace tenure::tool::explaining
