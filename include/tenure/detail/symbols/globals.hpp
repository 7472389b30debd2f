// A module's variables, by its symbol table.
#pragma once

#include <tenure/detail/symbols/cache.hpp>
#include <tenure/detail/symbols/demangle.hpp>

TENURE_DETAIL_OPEN(detail)

/// "cursors" or "cursors+8"; empty if no variable is known to be there.
inline std::string name_global(const std::string& module, std::uintptr_t offset) {
  const symbol_table::symbol* found = names_in(module).table.at(offset);
  if (found == nullptr || found->is_function) return {};
  std::string name = demangle(found->name);
  if (offset != found->offset) append(name, {"+", decimal(offset - found->offset)});
  return name;
}

struct static_object {
  std::uintptr_t offset;
  std::size_t size;
};

/// These lead only to tenure's or a test framework's own records, whose unused bytes hold stale pointers.
inline bool is_tools_guard(const char* symbol) noexcept {
  return starts_with(symbol, "_ZGVZN7testing8UnitTest") || starts_with(symbol, "_ZGVZN7doctest") ||
         starts_with(symbol, "_ZGVZN5Catch") || starts_with(symbol, "_ZGVZN6tenure");
}

/// The function-local statics that are initialised on first use, in order of offset. Leaves out the test frameworks'.
inline std::vector<static_object> guarded_local_statics(const std::string& module) {
  const symbol_table& table = names_in(module).table;
  key_map guarded;
  for (const symbol_table::symbol& each : table.symbols()) {
    if (starts_with(each.name, "_ZGVZ") && !is_tools_guard(each.name))
      guarded[hash_of(each.name + std::strlen("_ZGV"))] = 1;
  }
  std::vector<static_object> found;
  for (const symbol_table::symbol& each : table.symbols()) {
    if (!each.is_function && starts_with(each.name, "_ZZ") &&
        guarded.find(hash_of(each.name + std::strlen("_Z"))) != nullptr) {
      found.push_back({static_cast<std::uintptr_t>(each.offset), static_cast<std::size_t>(each.size)});
    }
  }
  return found;
}

TENURE_DETAIL_CLOSE
