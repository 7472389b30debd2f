#include "shapes.hpp"

#include "holder_names.hpp"

namespace tenure::tool::explaining {
namespace {

/// Joins the names that there are. A list is one link.
std::string join_links(holder_names& names, const std::vector<std::uintptr_t>& words, std::uintptr_t target) {
  constexpr std::size_t most_links = 12;
  std::vector<std::string> links;
  for (const std::uintptr_t each : words) {
    std::string name = names.word(each).name;
    if (!name.empty() && std::find(links.begin(), links.end(), name) == links.end()) links.push_back(std::move(name));
  }
  if (links.empty()) return {};
  if (links.size() > most_links) {
    links.erase(links.begin() + most_links / 2 + 1, links.end() - most_links / 2);
    links[most_links / 2] = "...";
  }
  if (const std::string last = names.class_of(target); !last.empty()) links.push_back(last);
  std::string text;
  for (const std::string& each : links) text += (text.empty() ? "" : " -> ") + each;
  return text;
}

/// The words of a shortest cycle through `start` that `counts`, searched backwards; empty if there is none.
template <class Counts>
std::vector<std::uintptr_t> cycle_through(const heap_view& view, holder_names& names, const heap_block& start,
                                          Counts counts) {
  std::map<const heap_block*, pointer_word> onwards;
  for (std::deque<const heap_block*> pending{&start}; !pending.empty(); pending.pop_front()) {
    std::vector<pointer_word> words = names.pointers_to(*pending.front());
    // An object that holds a shared_ptr to itself.
    if (onwards.empty()) view.add_pointers(start.range, {start.range}, words);
    for (const pointer_word& each : words) {
      const heap_block* const from = view.block_at(each.address);
      const bool is_sound = from != pending.front() || names.word(each.address).is_shared;
      if (!is_sound || !counts(each.address) || !onwards.emplace(from, each).second) continue;
      pending.push_back(from);
      if (from != &start) continue;
      std::vector<std::uintptr_t> cycle;
      for (const heap_block* at = from; cycle.empty() || at != from; at = view.block_at(onwards[at].value))
        cycle.push_back(onwards[at].address);
      return cycle;
    }
  }
  return {};
}

}  // namespace

cycle_shape cycle_in(const scene& lost) {
  holder_names names(lost.view);
  const auto owns = [&](std::uintptr_t address) {
    const member_path path = names.word(address);
    // A small lambda is stored in place, so that word may be a captured `this`.
    return path.owns && (path.container != "std::function" || names.class_of(lost.space.word_at(address)).empty());
  };
  const auto is_shared = [&](std::uintptr_t address) { return names.word(address).is_shared; };
  std::vector<std::uintptr_t> starts{lost.address};
  constexpr std::size_t most_starts = 50;
  starts.insert(starts.end(), lost.members.begin(),
                lost.members.begin() + static_cast<long>(std::min(lost.members.size(), most_starts)));
  for (const std::uintptr_t start : starts) {
    const std::vector<std::uintptr_t> words = cycle_through(lost.view, names, *lost.view.block_at(start), owns);
    if (std::any_of(words.begin(), words.end(), is_shared)) return {join_links(names, words, start), true};
  }
  const auto any = [](std::uintptr_t) { return true; };
  return {join_links(names, cycle_through(lost.view, names, *lost.view.block_at(lost.address), any), lost.address)};
}

std::string chain_in(const scene& alive) {
  holder_names names(alive.view);
  return join_links(names, {alive.links.rbegin(), alive.links.rend()}, alive.address);
}

call_stack from_users_call(call_stack stack, const module_shelf& shelf) {
  const auto is_users = [&](const frame& call) { return shelf.is_users(call); };
  stack.erase(stack.begin(), std::find_if(stack.begin(), stack.end(), is_users));
  return stack;
}

}  // namespace tenure::tool::explaining
