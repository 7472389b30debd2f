#include "heap_view.hpp"

#include <algorithm>

namespace tenure::tool::explaining {

bool is_among(const std::vector<address_range>& ranges, std::uintptr_t address) noexcept {
  const auto after = std::partition_point(ranges.begin(), ranges.end(),
                                          [&](const address_range& each) { return each.begin <= address; });
  return after != ranges.begin() && after[-1].contains(address);
}

void heap_view::sort() {
  std::sort(blocks.begin(), blocks.end(),
            [](const heap_block& a, const heap_block& b) { return a.range.begin < b.range.begin; });
}

const heap_block* heap_view::block_at(std::uintptr_t address) const noexcept {
  const auto after = std::partition_point(blocks.begin(), blocks.end(),
                                          [&](const heap_block& each) { return each.range.begin <= address; });
  return after != blocks.begin() && after[-1].range.contains(address) ? &after[-1] : nullptr;
}

void heap_view::add_pointers(address_range range, const std::vector<address_range>& targets,
                             std::vector<pointer_word>& found) const {
  constexpr std::uintptr_t word = sizeof(std::uintptr_t), page = 4096, most_bytes = 64 * page;
  if (targets.empty()) return;
  const address_range all{targets.front().begin, targets.back().end};
  static std::vector<std::uintptr_t> words(most_bytes / word);
  for (std::uintptr_t at = (range.begin + word - 1) / word * word; at + word <= range.end;) {
    const std::size_t count = space.copy(words.data(), at, std::min(range.end - at, most_bytes)) / word;
    for (std::size_t index = 0; index < count; ++index) {
      if (all.contains(words[index]) && is_among(targets, words[index]))
        found.push_back({at + index * word, words[index]});
    }
    at = count != 0 ? at + count * word : (at / page + 1) * page;
  }
}

std::vector<pointer_word> heap_view::pointers_into(const std::vector<address_range>& targets) const {
  constexpr std::uintptr_t near = 2048;  // Reading across a gap of this size is cheaper than a system call.
  std::vector<pointer_word> found;
  for (auto first = blocks.begin(), last = first; first != blocks.end(); first = last) {
    for (++last; last != blocks.end() && last->range.begin - last[-1].range.end < near;) ++last;
    add_pointers({first->range.begin, last[-1].range.end}, targets, found);
  }
  found.erase(std::remove_if(found.begin(), found.end(),
                             [&](const pointer_word& each) { return block_at(each.address) == nullptr; }),
              found.end());
  for (const address_range& each : areas) add_pointers(each, targets, found);
  return found;
}

}  // namespace tenure::tool::explaining
