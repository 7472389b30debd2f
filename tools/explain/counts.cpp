#include "counts.hpp"

#include <tenure/detail/symbols/spelling.hpp>

namespace tenure::tool {

std::vector<count_candidate> count_candidates(const scene& lost) {
  constexpr std::int32_t largest = 2000;  // Below the upper half of any pointer.
  constexpr std::uint64_t farthest = 4096;
  const address_range block = lost.view.block_at(lost.address)->range;
  holder_names names(lost.view);
  std::multimap<std::int32_t, count_candidate> ranked;
  for (std::uint64_t offset = 0; offset + 4 <= std::min(block.end - block.begin, farthest); offset += 4) {
    std::int32_t value = 0;
    lost.space.copy(&value, block.begin + offset, sizeof value);
    if (value == 0 || value > largest || value < -largest) continue;
    const std::string member = names.word(block.begin + offset).name;
    const bool tells = speaks_of_references(member.substr(member.rfind(':') + 1));
    ranked.emplace(tells ? 0 : std::abs(value), count_candidate{offset, tells});
  }
  std::vector<count_candidate> all;
  all.reserve(ranked.size());
  for (const auto& each : ranked) all.push_back(each.second);
  return all;
}

count_watcher::count_watcher(rerun& run, quarry block, std::vector<count_candidate>& open)
    : run_(run), block_(std::move(block)) {
  std::map<std::uint64_t, unsigned> slots;
  while (!open.empty() && (slots.size() < tracee::watchpoint_count || slots.count(open[0].offset / 8) != 0)) {
    words_.push_back({open[0], slots.emplace(open[0].offset / 8, slots.size()).first->second, 0, {}});
    open.erase(open.begin());
  }
}

std::int32_t count_watcher::read(const word& each) const {
  std::int32_t value = 0;
  run_.space.copy(&value, block_.first().begin + each.place.offset, sizeof value);
  return value;
}

void count_watcher::begin(const trap& stop, address_range block) {
  block_.begin(block);
  made_by_ = note_stack(run_.frames_at(stop));
  holders_ = 0;
  for (word& each : words_) {
    each = {each.place, each.slot, 0, {}};
    if (run_.has_watchpoints) run_.process.watchpoints[each.slot] = {watchpoint::kind::write, block.begin + each.place.offset};
  }
}

std::size_t count_watcher::note_stack(const std::vector<live_frame>& frames) {
  std::vector<std::uintptr_t> places;
  places.reserve(frames.size());
  for (const live_frame& each : frames) places.push_back(each.place);
  const auto [found, is_new] = places_.emplace(places, stacks_.size());
  if (is_new) {
    stacks_.push_back(named_stack(run_.space, frames));
    looks_owed_ = 2;
  }
  return found->second;
}

void count_watcher::hear_debug(const trap& stop) {
  constexpr unsigned most_leaps = 8;
  trap after = stop;
  after.fired = 1;
  std::optional<std::size_t> stack;
  for (word& each : words_) {
    if ((stop.fired & 1U << each.slot) == 0 || each.leaps > most_leaps) continue;
    const std::int32_t before = std::exchange(each.value, read(each));
    // A negative count, as GLib has, falls with each reference.
    const std::int64_t step = std::abs(std::int64_t{each.value}) - std::abs(std::int64_t{before});
    const bool may_race = run_.process.thread_count() > 1;
    if (step == 0 && !may_race) continue;
    const bool is_first = each.changes.empty() && step == 2;  // An optimiser has merged two stores.
    if (!is_first && std::abs(step) > static_cast<std::int64_t>(run_.process.thread_count())) ++each.leaps;
    if (!stack) stack = note_stack(run_.frames_at(after));
    if (looks_owed_ != 0 && looking_time_ < std::chrono::milliseconds(300)) {
      --looks_owed_;
      const clock::time_point start = clock::now();
      holders_ = static_cast<unsigned>(block_.holders_in(run_.look(after)).size());
      looking_time_ += clock::now() - start;
    }
    has_threads_ = has_threads_ || may_race;
    if (is_first) each.changes.push_back({made_by_, 1, holders_});
    each.changes.push_back({*stack, is_first ? 1 : static_cast<int>(std::clamp<std::int64_t>(step, -9, 9)), holders_});
  }
  for (unsigned slot = 0; slot < tracee::watchpoint_count; ++slot) {
    const auto needs_it = [&](const word& each) { return each.slot == slot && each.leaps <= most_leaps; };
    if (std::none_of(words_.begin(), words_.end(), needs_it)) run_.process.watchpoints[slot] = {};
  }
}

std::optional<count_history> count_watcher::history_of(const word& each) const {
  // Another thread may change the word before it is read, so each stack is taken to do what it mostly did.
  std::map<std::size_t, std::map<int, unsigned>> seen;
  for (const count_change& change : each.changes) ++seen[change.stack][change.step];
  count_history history{stacks_, {}};
  std::int64_t count = 0;
  bool is_told = each.place.has_telling_name;
  for (count_change change : each.changes) {
    if (has_threads_) {
      std::map<int, unsigned>& steps = seen[change.stack];
      change.step = steps[1] + steps[2] > steps[-1] + steps[-2] ? 1 : steps[-1] + steps[-2] != 0 ? -1 : 0;
    }
    if (change.step == 0) continue;
    count += change.step;
    // A count that had come to 0 would have freed the block.
    if (std::abs(change.step) != 1 || (count <= 0 && !has_threads_)) return {};
    const call_stack& stack = stacks_[change.stack];
    for (std::size_t at = 0; at < stack.size() && !history.changes.empty() && !is_told; ++at) {
      is_told = speaks_of_references(detail::unqualified_name(stack[at].function));
      if (run_.space.shelf.is_users(stack[at])) break;
    }
    history.changes.push_back(change);
  }
  if (!is_told || count != std::abs(std::int64_t{each.value})) return {};
  return history;
}

std::optional<count_history> count_watcher::result() const {
  std::optional<count_history> best;
  for (const word& each : words_) {
    std::optional<count_history> history = each.leaps == 0 ? history_of(each) : std::nullopt;
    if (history && (!best || history->changes.size() > best->changes.size())) best = std::move(history);
  }
  return best;
}

}  // namespace tenure::tool
