#include "counts.hpp"

#include <dwarf.h>

#include <tenure/detail/symbols/origin.hpp>
#include <tenure/detail/symbols/spelling.hpp>

namespace tenure::tool::explaining {

namespace {

constexpr std::size_t most_changes = 200000;
constexpr unsigned return_slot = tracee::watchpoint_count - 1;

/// The innermost calls that return a pointer, and those that are not the user's.
std::size_t count_factories(const address_space& space, const call_stack& stack) {
  const auto hands_it_on = [&](const frame& call) {
    if (!space.shelf.is_users(call)) return true;
    for (const scope& each : space.scopes_at(call.address - 1)) {
      const std::optional<Dwarf_Die> result = each.function ? referred(*each.function, DW_AT_type) : std::nullopt;
      if (each.call.function == call.function)
        return result && member_at(space, *result, 0).is_pointer && size_of(result) == sizeof call.address &&
               users_name(*result).empty();
    }
    return false;
  };
  return static_cast<std::size_t>(std::find_if_not(stack.begin(), stack.end(), hands_it_on) - stack.begin());
}

/// 1 or -1 if the innermost names say which way a stack counts, or else 0.
int direction_of(const call_stack& stack, const module_shelf& shelf) {
  for (const frame& call : stack) {
    const std::string name = detail::unqualified_name(call.function);
    if (speaks_of_release(name) || detail::is_one_of(name, "operator-- fetch_sub")) return -1;
    if (speaks_of_references(name) || name == "operator++") return 1;
    if (shelf.is_users(call)) break;
  }
  return 0;
}

bool is_change(const count_change& change) { return change.step != 0; }

bool is_telling(holder_names& names, std::uintptr_t address) {
  const std::string member = names.word(address).name;
  return speaks_of_references(member.substr(member.rfind(':') + 1));
}

}  // namespace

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
    const bool tells = is_telling(names, block.begin + offset);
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
  while (!open.empty() && (slots.size() < tracee::watchpoint_count - 1 || slots.count(open[0].offset / 8) != 0)) {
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
  const std::vector<live_frame> frames = run_.frames_at(stop);
  made_by_ = note_stack(frames);
  factories_ = count_factories(run_.space, stacks_[made_by_]);
  holders_ = 0;
  awaited_ = {};
  const call_stack& making = stacks_[made_by_];
  for (const live_frame& each : frames) {
    if (run_.has_watchpoints && factories_ < making.size() && each.place + 1 == making[factories_].address)
      awaited_ = {watchpoint::kind::execute, each.return_to, stop.thread};
  }
  thread_ = stop.thread;
  has_threads_ = false;
  watches_reads_ = std::any_of(frames.begin(), frames.end(), [&](const live_frame& call) {
    const std::vector<scope>& scopes = run_.space.scopes_at(call.place);
    return !scopes.empty() && scopes.back().is_optimised && run_.space.shelf.is_users(scopes.back().call);
  });
  for (word& each : words_) each = {each.place, each.slot, 0, {}};
  arm();
}

void count_watcher::arm() {
  run_.process.watchpoints = {};
  run_.process.watchpoints[return_slot] = awaited_;
  for (const word& each : words_) {
    const auto kind = watches_reads_ && !has_threads_ ? watchpoint::kind::access : watchpoint::kind::write;
    if (run_.has_watchpoints && each.leaps == 0 && each.changes.size() < most_changes)
      run_.process.watchpoints[each.slot] = {kind, block_.first().begin + each.place.offset};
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

void count_watcher::count_holders(const heap_view& view) {
  holders_ = static_cast<unsigned>(block_.holders_in(view).size());
  for (word& each : words_) {
    const auto last = std::find_if(each.changes.rbegin(), each.changes.rend(), is_change);
    if (last != each.changes.rend() && !each.is_settled) last->holders_after = holders_;
    // A destructor's release comes before the free of what holds the pointer, so that is settled by the next change.
    each.is_settled = last == each.changes.rend() || last->step > 0;
  }
}

/// Looks closely at a change from a new stack, and at the next.
void count_watcher::study(word& changed, const trap& stop, const std::vector<live_frame>& frames, bool is_release) {
  const std::size_t own = first_users(run_.space, frames);
  const call_stack stack = named_stack(run_.space, frames);
  for (std::size_t at = 0; at < stack.size() && !changed.changes.empty(); ++at) {
    const std::string name = detail::unqualified_name(stack[at].function);
    const bool is_users = run_.space.shelf.is_users(stack[at]);
    const bool releases = is_release && speaks_of_release(name) && (!is_users || can_free(run_.space, frames[own]));
    if (speaks_of_references(name) || (releases && (is_users || at == 0))) changed.place.has_telling_name = true;
    if (is_users) break;
  }
  --looks_owed_;
  // Without these looks, no release is known to end a stored reference.
  if (looking_time_ > std::chrono::seconds(5)) {
    lacks_looks_ = true;
    return;
  }
  const stopwatch timed{looking_time_};
  const heap_view view = run_.look(stop);
  count_holders(view);
  changed.is_settled = false;
  // Here a variable gives the block its type.
  if (changed.changes.size() < 2) {
    holder_names names(view);
    changed.place.has_telling_name |= is_telling(names, block_.first().begin + changed.place.offset);
    if (type_.empty()) type_ = names.class_of(block_.first().begin);
  }
  if (changed.changes.empty()) return;  // Its maker's return is awaited already.
  const auto is_actor = [&](const live_frame& call) {
    const std::vector<scope>& scopes = run_.space.scopes_at(call.place);
    const std::string name = scopes.empty() ? "" : detail::unqualified_name(scopes.back().call.function);
    return !scopes.empty() && run_.space.shelf.is_users(scopes.back().call) && !speaks_of_references(name) &&
           !speaks_of_release(name);
  };
  const auto actor = std::find_if(frames.begin(), frames.end(), is_actor);
  awaited_ = {actor != frames.end() ? watchpoint::kind::execute : watchpoint::kind::none,
              actor != frames.end() ? actor->return_to : 0, stop.thread};
}

void count_watcher::hear(const trap& /*stop*/, testimony::news /*what*/, address_range /*block*/) {
  for (word& each : words_) {
    const auto last = std::find_if(each.changes.rbegin(), each.changes.rend(), is_change);
    if (last != each.changes.rend() && last->step < 0) last->holders_after = 0;
  }
}

void count_watcher::hear_debug(const trap& stop) {
  if ((stop.fired & 1U << return_slot) != 0) {
    awaited_ = {};
    const stopwatch timed{looking_time_};
    count_holders(run_.look(stop));
  }
  trap after = stop;
  after.fired = 1;
  has_threads_ = has_threads_ || stop.thread != thread_;
  const bool may_race = has_threads_ || run_.process.thread_count() > 1;
  for (word& each : words_) {
    if ((stop.fired & 1U << each.slot) == 0 || each.leaps != 0) continue;
    const std::int32_t before = std::exchange(each.value, read(each));
    // A negative count, as GLib has, falls with each reference.
    std::int64_t step = std::abs(std::int64_t{each.value}) - std::abs(std::int64_t{before});
    if (before == 0 && each.changes.empty() && step == 2) {  // An optimiser has merged two stores.
      each.changes.push_back({made_by_, 1, holders_, holders_});
      step = 1;
    }
    if (std::abs(step) > static_cast<std::int64_t>(run_.process.thread_count())) ++each.leaps;
    if (each.leaps != 0 || (step == 0 && (before == 0 || (!may_race && !watches_reads_)))) continue;
    if (!may_race || each.changes.empty()) each.exact_changes = each.changes.size() + 1;
    const std::vector<live_frame> frames = run_.frames_at(after);
    // The first reference is its maker's, wherever the constructor is.
    const std::size_t stack = each.changes.empty() ? made_by_ : note_stack(frames);
    if (step != 0 && looks_owed_ != 0) study(each, after, frames, step < 0);
    each.changes.push_back({stack, static_cast<int>(step), holders_, holders_});
  }
  arm();
}

/// An inlined release that reads the count and does not write it has been cancelled against the next reference.
bool count_watcher::has_merged_changes(const word& each) const {
  std::set<std::string> releases;
  const auto call_of = [&](const count_change& change) {
    return stacks_[change.stack].empty() ? frame{} : stacks_[change.stack][0];
  };
  for (const count_change& change : each.changes) {
    if (change.step < 0) releases.insert(call_of(change).function);
  }
  for (auto change = each.changes.begin(); change != each.changes.end(); ++change) {
    const frame call = call_of(*change);
    if (change->step != 0 || !call.inlined || releases.count(call.function) == 0 || detail::is_standard_library(call))
      continue;
    if (change + 1 == each.changes.end() || call_of(change[1]).function != call.function) return true;
  }
  return false;
}

/// Another thread may change the word before it is read. So each stack is taken to do what it mostly did, or if that
/// does not add up, what its names say.
std::vector<count_change> count_watcher::true_changes(const word& each) const {
  std::map<std::size_t, int> by_vote, by_name;
  for (const count_change& change : each.changes) by_vote[change.stack] += std::clamp(change.step, -1, 1);
  for (const auto& [stack, votes] : by_vote) {
    const int named = direction_of(stacks_[stack], run_.space.shelf);
    by_name[stack] = named != 0 ? named : votes;
  }
  std::vector<count_change> changes = each.changes;
  for (const std::map<std::size_t, int>* steps : {&by_vote, &by_name}) {
    std::int64_t count = 0;
    for (std::size_t at = 0; at < changes.size(); ++at) {
      if (has_threads_ && at >= each.exact_changes) changes[at].step = std::clamp(steps->at(changes[at].stack), -1, 1);
      count += changes[at].step;
    }
    if (count == std::abs(std::int64_t{each.value})) break;
  }
  return changes;
}

std::optional<count_history> count_watcher::history_of(const word& each) const {
  count_history history{stacks_, {}, each.place.offset, factories_};
  std::int64_t count = 0;
  bool is_merged = has_merged_changes(each);
  for (const count_change& change : true_changes(each)) {
    if (change.step == 0) continue;
    count += change.step;
    // A count that had come to 0 would have freed the block.
    if (std::abs(change.step) != 1 || (count <= 0 && !has_threads_)) return {};
    // Constants that an optimiser has added up are stored in the name of the last function.
    const call_stack& stack = stacks_[change.stack];
    is_merged = is_merged || (change.step > 0 && !stack.empty() && stack[0].inlined &&
                              speaks_of_release(detail::unqualified_name(stack[0].function)));
    history.changes.push_back(change);
  }
  if (!each.place.has_telling_name) return {};
  if (each.changes.size() >= most_changes) {
    history.doubt = "its count of references changed too often to be followed";
  } else if (count != std::abs(std::int64_t{each.value})) {
    history.doubt = "threads changed its count of references too closely together to be told apart";
  } else if (lacks_looks_) {
    history.doubt = "the heap is too large to tell which of its references were stored";
  } else if (is_merged) {
    history.doubt = "the optimiser has merged changes of its count of references: build with -O0";
  }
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

}  // namespace tenure::tool::explaining
