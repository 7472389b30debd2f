#include "holders.hpp"

#include <dwarf.h>

#include <cstdio>
#include <tenure/detail/symbols/spelling.hpp>

namespace tenure::tool {
namespace {

constexpr std::uintptr_t word = sizeof(std::uintptr_t);

bool is_made_by_vector(const address_space& space, const heap_block& block) {
  for (const std::uintptr_t call : block.site->calls) {
    for (const scope& each : space.scopes_at(call - 1)) {
      if (space.shelf.is_users(each.call)) return false;
      // g++ gives an inlined function of a class with internal linkage no qualified name.
      if (detail::is_one_of(detail::base_name(each.call.file), "stl_vector.h vector.tcc vector") ||
          detail::starts_with_one_of(detail::short_name(each.call.function), "std::vector std::_Vector_base"))
        return true;
    }
  }
  return false;
}

/// Where the std::vector whose elements are `block` keeps its end, or 0.
std::uintptr_t end_of_vector(const heap_view& view, const heap_block& block) {
  const std::vector<address_range> start{{block.range.begin, block.range.begin + 1}};
  std::vector<pointer_word> words = view.pointers_into(start);
  for (const stopped_thread& thread : view.threads) {
    for (const live_frame& call : thread.frames) {
      for (const local_part& part : locals_of(view.space, call))
        view.add_pointers({part.address, part.address != 0 ? part.address + part.size : 0}, start, words);
    }
  }
  for (const pointer_word& each : words) {
    const std::uintptr_t end = view.space.word_at(each.address + word);
    if (end >= each.value && end <= block.range.end &&
        view.space.word_at(each.address + 2 * word) == block.range.end)
      return each.address + word;
  }
  return 0;
}

}  // namespace

std::uintptr_t quarry::holder_in(const address_space& space, address_range range) const {
  std::vector<pointer_word> found;
  heap_view{space, {}, {}, {}}.add_pointers(range, ranges_, found);
  return found.empty() ? 0 : found[0].address;
}

bool quarry::is_held_by(const address_space& space, const memory_holder& holder) const {
  return contains(space.word_at(holder.address)) &&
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
    const bool links_streams = is_stream_ && block != nullptr && each.address - block->range.begin == offsetof(FILE, _chain);
    if (contains(each.address) || links_streams || holders.size() == enough) continue;
    memory_holder& holder = holders.emplace_back();
    holder.address = each.address;
    if (block == nullptr || !is_made_by_vector(view.space, *block)) continue;
    holder.vector_end = end_of_vector(view, *block);
    if (holder.vector_end == 0) holder.buffer = block->range;
  }
  return holders;
}

std::vector<local_holder> quarry::locals_in(const address_space& space,
                                            const std::vector<stopped_thread>& threads) const {
  std::vector<local_holder> found;
  for (const stopped_thread& thread : threads) {
    for (std::size_t depth = thread.frames.size(); depth-- > 0;) {
      const live_frame& call = thread.frames[depth];
      std::vector<local_part> parts = locals_of(space, call);
      std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) { return a.scope > b.scope; });
      for (local_part& part : parts) {
        if (!space.shelf.is_users(space.scopes_at(call.place)[part.scope].call)) continue;
        const std::uintptr_t at = part.address != 0 ? holder_in(space, {part.address, part.address + part.size}) : 0;
        if (at == 0 && !contains(part.value)) continue;
        const member_path path = name_local(space, part, at - part.address);
        const std::string& name = path.name;
        if (name.empty()) continue;
        found.push_back({thread.id, depth, part.scope, call.top, at, name, class_behind(space, path), part.variable.addr,
 dwarf_tag(&part.variable) == DW_TAG_formal_parameter, !detail::starts_with(name, "the local ")});
      }
    }
  }
  return found;
}

}  // namespace tenure::tool
