#include "holders.hpp"

#include <dwarf.h>

#include <cstdio>
#include <tenure/detail/symbols/spelling.hpp>

namespace tenure::tool::explaining {
namespace {

constexpr std::uintptr_t word_size = sizeof(std::uintptr_t);

/// `name` is "vector" or "deque".
bool is_made_by(const address_space& space, const heap_block& block, const std::string& name) {
  const std::string files = "stl_" + name + ".h " + name + ".tcc " + name;
  const std::string classes = "std::" + name + (name == "vector" ? " std::_Vector_base" : " std::_Deque_base");
  for (const std::uintptr_t call : block.site->calls) {
    for (const scope& each : space.scopes_at(call - 1)) {
      if (space.shelf.is_users(each.call)) return false;
      // g++ gives an inlined function of a class with internal linkage no qualified name.
      if (detail::is_one_of(detail::base_name(each.call.file), files) ||
          detail::starts_with_one_of(detail::short_name(each.call.function), classes))
        return true;
    }
  }
  return false;
}

/// The words that point at the start of `block`, in variables too.
std::vector<pointer_word> pointers_at(const heap_view& view, const heap_block& block) {
  const std::vector<address_range> start{{block.range.begin, block.range.begin + 1}};
  std::vector<pointer_word> words = view.pointers_into(start);
  for (const stopped_thread& thread : view.threads) {
    for (const live_frame& call : thread.frames) {
      for (const local_part& part : locals_of(view.space, call))
        view.add_pointers({part.address, part.address != 0 ? part.address + part.size : 0}, start, words);
    }
  }
  return words;
}

/// Where the std::vector whose elements are `block` keeps its end, or 0.
std::uintptr_t end_of_vector(const heap_view& view, const heap_block& block) {
  for (const pointer_word& each : pointers_at(view, block)) {
    const std::uintptr_t end = view.space.word_at(each.address + word_size);
    if (end >= each.value && end <= block.range.end &&
        view.space.word_at(each.address + 2 * word_size) == block.range.end)
      return each.address + word_size;
  }
  return 0;
}

/// libstdc++'s deque has a table of blocks, its size, and two iterators of four words: the element, the start and the
/// end of its block, and the place of that in the table.
std::uintptr_t start_of_deque(const heap_view& view, const heap_block& block) {
  for (const pointer_word& entry : pointers_at(view, block)) {
    const heap_block* const table = view.block_at(entry.address);
    if (table == nullptr || !is_made_by(view.space, *table, "deque")) continue;
    for (const pointer_word& each : pointers_at(view, *table)) {
      if (view.space.word_at(each.address + word_size) * word_size == table->range.end - table->range.begin)
        return each.address + 2 * word_size;
    }
  }
  return 0;
}

bool is_in_deque(const address_space& space, const memory_holder& holder) {
  std::array<std::uintptr_t, 8> words{};
  space.copy(words.data(), holder.deque, sizeof words);
  const address_range before{words[1], words[0]}, after{words[4], words[6]};
  return !(words[0] >= words[1] && words[0] <= words[2] && before.contains(holder.address)) &&
         !(words[4] >= words[5] && words[4] <= words[6] && after.contains(holder.address));
}

}  // namespace

std::vector<std::pair<std::size_t, local_part>> users_objects(const address_space& space,
                                                              const stopped_thread& thread) {
  std::vector<std::pair<std::size_t, local_part>> all;
  const auto is_users = [&](const scope& each) { return space.shelf.is_users(each.call); };
  for (std::size_t depth = 0; depth < thread.frames.size(); ++depth) {
    for (const local_part& part : locals_of(space, thread.frames[depth])) {
      if (is_users(space.scopes_at(thread.frames[depth].place)[part.scope])) all.emplace_back(depth, part);
    }
  }
  // A temporary is no variable, but `this` or a parameter may point at it.
  for (std::size_t at = 0, named = all.size(); at < named; ++at) {
    const local_part pointer = all[at].second;
    const std::uintptr_t address =
        pointer.address != 0 && pointer.size == word_size ? space.word_at(pointer.address) : pointer.value;
    const auto has_it = [&](const auto& each) { return address - each.second.address < each.second.size; };
    const auto owner = std::find_if(thread.frames.begin(), thread.frames.end(),
                                    [&](const live_frame& call) { return call.top > address; });
    if (address < thread.frames[0].values[rsp] || owner == thread.frames.end() ||
        std::any_of(all.begin(), all.end(), has_it))
      continue;
    const std::vector<scope>& scopes = space.scopes_at(owner->place);
    const auto function =
        static_cast<std::size_t>(std::find_if(scopes.begin(), scopes.end(), is_users) - scopes.begin());
    const std::optional<Dwarf_Die> type = plain_type(space, member_at(space, pointer.type, pointer.offset).pointee);
    if (function != scopes.size() && type && !users_name(*type).empty())
      all.emplace_back(owner - thread.frames.begin(), local_part{*type, *type, function, 0, size_of(type), address, 0});
  }
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second.scope) > std::tie(b.first, b.second.scope);
  });
  return all;
}

std::uintptr_t quarry::holder_in(const address_space& space, address_range range) const {
  std::vector<pointer_word> found;
  heap_view{space, {}, {}, {}}.add_pointers(range, ranges_, found);
  return found.empty() ? 0 : found[0].address;
}

bool quarry::is_held_by(const address_space& space, const memory_holder& holder) const {
  return contains(space.word_at(holder.address)) && (holder.deque == 0 || is_in_deque(space, holder)) &&
         (holder.vector_end == 0 || holder.address < space.word_at(holder.vector_end));
}

void quarry::gather(const heap_view& view) {
  if (members_.size() < 2) return;
  ranges_.clear();
  for (const heap_block& each : view.blocks) {
    if (each.range.begin == first_.begin || members_.count(name_of(each)) != 0) ranges_.push_back(each.range);
  }
}

bool quarry::is_whole(const heap_view& view) {
  gather(view);
  return ranges_.size() == members_.size();
}

std::vector<memory_holder> quarry::holders_in(const heap_view& view) {
  constexpr std::size_t enough = 16;
  gather(view);
  std::vector<memory_holder> holders;
  for (const pointer_word& each : view.pointers_into(ranges_)) {
    const heap_block* const block = view.block_at(each.address);
    const bool links_streams =
        is_stream_ && block != nullptr && each.address - block->range.begin == offsetof(FILE, _chain);
    if (contains(each.address) || links_streams || holders.size() == enough) continue;
    memory_holder& holder = holders.emplace_back();
    holder.address = each.address;
    const bool is_vector = block != nullptr && is_made_by(view.space, *block, "vector");
    const bool is_deque = block != nullptr && is_made_by(view.space, *block, "deque");
    if (is_vector) holder.vector_end = end_of_vector(view, *block);
    if (is_deque) holder.deque = start_of_deque(view, *block);
    if ((is_vector || is_deque) && holder.bounds()[0] == 0) holder.buffer = block->range;
  }
  return holders;
}

std::vector<local_holder> quarry::locals_in(const address_space& space,
                                            const std::vector<stopped_thread>& threads) const {
  std::vector<local_holder> found;
  for (const stopped_thread& thread : threads) {
    for (auto [depth, part] : users_objects(space, thread)) {
      const std::uintptr_t at = part.address != 0 ? holder_in(space, {part.address, part.address + part.size}) : 0;
      if (at == 0 && !contains(part.value)) continue;
      const member_path path = name_local(space, part, at - part.address);
      const bool is_temporary = part.variable.addr == part.type.addr;
      const bool is_member = !detail::starts_with(path.name, "the local ");
      if (path.name.empty() || (is_temporary && !is_member)) continue;
      found.push_back({thread.id, depth, part.scope, thread.frames[depth].top, at, path.name, class_behind(space, path),
                       part.variable.addr, dwarf_tag(&part.variable) == DW_TAG_formal_parameter, is_member});
    }
  }
  return found;
}

}  // namespace tenure::tool::explaining
