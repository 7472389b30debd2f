#include "holder_names.hpp"

#include <dwarf.h>

#include <deque>
#include <tenure/detail/symbols/demangle.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <tenure/detail/symbols/spelling.hpp>

namespace tenure::tool::explaining {
namespace {

std::optional<Dwarf_Die> pointee_of(const address_space& space, std::optional<Dwarf_Die> pointer) {
  pointer = plain_type(space, pointer);
  return pointer && dwarf_tag(&*pointer) == DW_TAG_pointer_type ? referred(*pointer, DW_AT_type) : std::nullopt;
}

member_path within(const std::string& variable, member_path path) {
  path.name = path.name.empty() ? variable : path.name + " in " + variable;
  return path;
}

/// The class of a member function, by its `this`.
std::optional<Dwarf_Die> class_with(const address_space& space, const scope& function) {
  for (const Dwarf_Die& each : function.variables) {
    if (name_of(each) == "this") return pointee_of(space, referred(each, DW_AT_type));
  }
  return {};
}

/// The class in which a static member function is declared.
std::optional<Dwarf_Die> class_around(Dwarf_Die function) {
  for (const unsigned attribute : {DW_AT_abstract_origin, DW_AT_specification}) {
    function = referred(function, attribute).value_or(function);
  }
  Dwarf_Die* parents = nullptr;
  const int count = dwarf_getscopes_die(&function, &parents);
  const std::optional<Dwarf_Die> result = count > 1 ? std::optional(parents[1]) : std::nullopt;
  if (count > 0) std::free(parents);
  return result;
}

}  // namespace

member_path name_local(const address_space& space, const local_part& part, std::uint64_t offset) {
  member_path path = member_at(space, part.type, part.offset + offset);
  const std::string name = name_of(part.variable);
  if (path.name.empty() && !name.empty() && !detail::starts_with(name, "__")) path.name = "the local " + name;
  return path;
}

holder_names::holder_names(const heap_view& view) : view_(view), space_(view.space) {
  std::vector<address_range> blocks;
  blocks.reserve(view.blocks.size());
  for (const heap_block& each : view.blocks) blocks.push_back(each.range);
  pointers_ = view.pointers_into(blocks);
  for (const stopped_thread& thread : view.threads) {
    for (const live_frame& call : thread.frames) {
      for (const local_part& part : locals_of(space_, call)) {
        const frame& function = space_.scopes_at(call.place)[part.scope].call;
        variables_.push_back({part, space_.shelf.is_users(function) ? detail::short_name(function.function) : ""});
        if (part.address != 0) view.add_pointers({part.address, part.address + part.size}, blocks, pointers_);
      }
    }
  }
  std::stable_sort(pointers_.begin(), pointers_.end(),
                   [](const pointer_word& a, const pointer_word& b) { return a.value < b.value; });
}

std::vector<pointer_word> holder_names::pointers_to(const heap_block& block) const {
  std::vector<pointer_word> found;
  auto each = std::partition_point(pointers_.begin(), pointers_.end(),
                                   [&](const pointer_word& word) { return word.value < block.range.begin; });
  for (; each != pointers_.end() && each->value < block.range.end; ++each) {
    if (!block.range.contains(each->address)) found.push_back(*each);
  }
  return found;
}

/// A constructor or destructor of the class is found by the name of its virtual table.
std::optional<Dwarf_Die> holder_names::type_by_table(const heap_block& block) const {
  const loaded_module in = space_.module_at(space_.word_at(block.range.begin));
  const std::string table = table_of(block);
  std::string_view name = table;
  if (!detail::consume(name, "_ZTV")) return {};
  if (detail::consume(name, "N")) name.remove_suffix(1);
  const std::vector<detail::symbol_table::symbol>& all = in.file->symbols().symbols();
  const std::string start = "_ZN" + std::string(name);
  for (const detail::symbol_table::symbol& each : all) {
    std::string_view rest = each.name;
    if (!detail::consume(rest, start) || !detail::starts_with_one_of(rest, "C D")) continue;
    // An optimiser gives identical functions of several classes one address.
    const auto is_alien = [&](const detail::symbol_table::symbol& other) {
      return other.offset == each.offset && !detail::starts_with(other.name, start);
    };
    if (std::any_of(all.begin(), all.end(), is_alien)) continue;
    const std::optional<Dwarf_Die> type =
        plain_type(space_, class_with(space_, in.file->scopes_at(each.offset).back()));
    // Otherwise it is only the first member or element.
    if (type) return size_of(type) == block.range.end - block.range.begin ? type : std::nullopt;
  }
  return {};
}

std::optional<Dwarf_Die> holder_names::type_by_calls(const heap_block& block) const {
  for (const std::uintptr_t call : block.site->calls) {
    for (const scope& each : space_.scopes_at(call - 1)) {
      if (space_.shelf.is_users(each.call)) return {};
      if (!each.function || !detail::is_standard_library(each.call)) continue;
      const std::string name = detail::unqualified_name(each.call.function);
      if (name == "make_unique") return first_type_argument(*each.function);
      if (name == "_M_create" || name == "_M_init_functor" || name == "_M_clone") {  // Those of std::function.
        const std::optional<Dwarf_Die> manager = class_around(*each.function);
        if (manager && detail::starts_with(name_of(*manager), "_Base_manager")) return first_type_argument(*manager);
      }
      if (name == "allocate") return pointee_of(space_, referred(*each.function, DW_AT_type));
    }
  }
  return {};
}

std::optional<Dwarf_Die> holder_names::type_by_pointers(const heap_block& block) {
  constexpr unsigned deepest = 24, most_tried = 16;
  const std::uint64_t size = block.range.end - block.range.begin;
  std::optional<Dwarf_Die> best;
  // The largest wins, since a pointer may be to a base or to the first member.
  const auto consider = [&](const member_path& pointer) {
    const std::uint64_t part = size_of(plain_type(space_, pointer.pointee));
    if (part <= size && part > size_of(plain_type(space_, best))) best = pointer.pointee;
  };
  for (const variable& each : variables_) {
    if (each.part.address == 0 && each.part.value == block.range.begin) consider(in_variable(each, 0));
  }
  unsigned tried = 0;
  ++depth_;
  for (const pointer_word& each : pointers_to(block)) {
    if (depth_ > deepest || ++tried > most_tried || size_of(plain_type(space_, best)) == size) break;
    if (each.value == block.range.begin) consider(word(each.address));
  }
  --depth_;
  return best;
}

std::optional<Dwarf_Die> holder_names::type_of(const heap_block& block) {
  const auto [known, is_new] = types_.try_emplace(&block);
  std::optional<Dwarf_Die>& type = known->second;
  if (!is_new) return type;
  type = type_by_table(block);
  if (!type) type = type_by_calls(block);
  if (!type) type = type_by_pointers(block);
  const std::optional<Dwarf_Die> result = type;
  if (!type && depth_ != 0 && depth_ < 3) types_.erase(known);  // It may have waited for the block that asked.
  return result;
}

member_path holder_names::in_variable(const variable& local, std::uint64_t offset) const {
  member_path path = name_local(space_, local.part, offset);
  if (detail::starts_with(path.name, "the local "))
    path.name = local.function.empty() || path.name == "the local this" ? "" : path.name + " of " + local.function;
  return path;
}

member_path holder_names::in_thread_variable(std::uintptr_t address) const {
  module* const program = space_.shelf.open(space_.shelf.program);
  for (const stopped_thread& thread : view_.threads) {
    if (program == nullptr || thread.pointer - address - 1 >= program->thread_bytes) continue;
    const std::uintptr_t offset = address - (thread.pointer - program->thread_bytes);
    const auto found = program->thread_variable_at(offset);
    const std::optional<Dwarf_Die> type = found ? referred(found->second, DW_AT_type) : std::nullopt;
    if (type)
      return within("the thread_local " + name_of(found->second), member_at(space_, *type, offset - found->first));
  }
  return {};
}

member_path holder_names::in_global(std::uintptr_t address) const {
  const loaded_module in = space_.module_at(address);
  const detail::symbol_table::symbol* const symbol = space_.symbol_at(address);
  if (symbol == nullptr) return in_thread_variable(address);
  const std::optional<Dwarf_Die> type = in.file->type_of_global(symbol->offset);
  return within("the global " + detail::short_name(detail::demangle(symbol->name)),
                type ? member_at(space_, *type, address - in.bias - symbol->offset) : member_path{});
}

member_path holder_names::word(std::uintptr_t address) {
  for (const variable& each : variables_) {
    if (each.part.address != 0 && address - each.part.address < each.part.size)
      return in_variable(each, address - each.part.address);
  }
  const heap_block* const block = view_.block_at(address);
  if (block == nullptr) return in_global(address);
  const std::optional<Dwarf_Die> type = type_of(*block);
  const std::uint64_t size = size_of(plain_type(space_, type)), offset = address - block->range.begin;
  if (!type || size == 0) return {};
  // Past its type, a block is an array only if the sizes fit and it is no class derived from that type.
  const bool is_array =
      (block->range.end - block->range.begin) % size == 0 && (type_by_calls(*block) || users_name(*type).empty());
  member_path path = member_at(space_, *type, is_array ? offset % size : offset);
  if (is_contradicted(*block, path.name.substr(0, path.name.find(':')))) return {};
  return path;
}

/// g++ merges identical functions, such as two allocators of one size, and its debug information then names only one.
/// So in an optimised build a class must also be in the virtual table's name, or in that of the call that the user
/// made.
bool holder_names::is_contradicted(const heap_block& block, const std::string& class_name) const {
  if (class_name.empty() || class_name == "lambda" || type_by_table(block) || !type_by_calls(block)) return false;
  const scope* outermost = nullptr;
  bool is_past = false;
  for (const std::uintptr_t call : block.site->calls) {
    for (const scope& each : space_.scopes_at(call - 1)) {
      is_past = is_past || space_.shelf.is_users(each.call);
      if (!is_past) outermost = &each;
    }
  }
  if (outermost == nullptr || !outermost->is_optimised) return false;
  const std::string table = table_of(block);
  return !detail::contains(detail::starts_with(table, "_ZTV") ? table : outermost->call.function, class_name);
}

std::string holder_names::table_of(const heap_block& block) const {
  const std::uintptr_t table = space_.word_at(block.range.begin);
  const loaded_module in = space_.module_at(table);
  const detail::symbol_table::symbol* const symbol =
      in.file != nullptr && in.file->is_users ? space_.symbol_at(table) : nullptr;
  return symbol != nullptr ? symbol->name : "";
}

std::string holder_names::owner_of(std::uintptr_t address) {
  constexpr std::size_t most_words = 20000;
  std::deque<std::uintptr_t> words{address};
  std::set<const heap_block*> seen;
  for (; !words.empty() && seen.size() < most_words; words.pop_front()) {
    const member_path path = word(words.front());
    if (path.is_borrowed) continue;
    if (!path.name.empty()) return path.name;
    const heap_block* const block = view_.block_at(words.front());
    if (block == nullptr || !seen.insert(block).second) continue;
    for (const pointer_word& each : pointers_to(*block)) words.push_back(each.address);
  }
  return {};
}

std::string holder_names::class_of(std::uintptr_t address) {
  const heap_block* const block = view_.block_at(address);
  std::optional<Dwarf_Die> type = block != nullptr ? plain_type(space_, type_of(*block)) : std::nullopt;
  if (!type || size_of(type) != block->range.end - block->range.begin) return {};
  if (detail::starts_with(name_of(*type), "_Sp_counted_ptr_inplace"))
    type = plain_type(space_, first_type_argument(*type));
  return type && !is_contradicted(*block, users_name(*type)) ? users_name(*type) : "";
}

}  // namespace tenure::tool::explaining
