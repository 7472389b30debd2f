#include "loss_finder.hpp"

#include <tenure/detail/symbols/origin.hpp>

namespace tenure::tool::explaining {
namespace {

enum slot : unsigned { first_word, second_word, block_start, code };

bool can_step(const address_space& space, std::uintptr_t place) {
  const std::vector<scope>& scopes = space.scopes_at(place);
  return !scopes.empty() && scopes.back().function && !detail::is_tenure_frame(scopes.back().call);
}

}  // namespace

void loss_finder::begin(const trap& stop, address_range block) {
  block_.begin(block);
  held_.reset();
  thread_start_ = 0;
  last_ = unknown("no variable or block of the program's was seen to hold it");
  const stopped_thread thread{stop.thread, run_.frames_at(stop)};
  // A variable that is yet to be set may have the address from an earlier block.
  idle_ = block_.locals_in(space_, {thread});
  const auto is_in_own_register = [&](const local_holder& each) {
    return each.address == 0 && each.frame == first_users(space_, thread.frames);
  };
  idle_.erase(std::remove_if(idle_.begin(), idle_.end(), is_in_own_register), idle_.end());
  stale_.clear();
  for (const local_holder& each : idle_) stale_.push_back(each.address);
  follow(thread, true);
  arm();
}

void loss_finder::hear(const trap& stop, testimony::news what, address_range block) {
  const bool is_released = what == testimony::news::releasing;
  if (what == testimony::news::lost) return conclude(stop);
  if (!held_) sample(stop);
  if (held_ && is_released && block.contains(held_->address)) end_holder(stop, loss::kind::freed, block.begin);
  arm();
}

void loss_finder::hear_debug(const trap& stop) {
  const auto slots = run_.process.watchpoints;
  const bool was_held = held_.has_value(), was_step = stop.thread == run_.process.stepping;
  const bool is_back = (stop.fired & 1U << code) != 0 && stop.thread == course_.thread && course_.awaited.top != 0 &&
                       stop.values[rsp] >= course_.awaited.top;
  if (stop.values[rip] == thread_start_ && !held_ && !keeper_ && block_.contains(stop.values[rdi].value_or(0))) {
    thread_start_ = 0;
    follow({stop.thread, run_.frames_at(stop)}, true);
    return arm();
  }
  const unsigned before = changes_;
  for (const slot each : {first_word, second_word, block_start}) {
    if ((stop.fired & 1U << each) == 0 || slots[each].on == watchpoint::kind::none || changes_ != before) continue;
    was_held ? on_write(stop, each != first_word) : on_use(stop, each != block_start ? slots[each].address : 0);
  }
  if (changes_ == before && (is_back || was_step)) {
    const registers previous = std::exchange(course_.previous, stop.values);
    course_.awaited = {};
    held_ ? settle(stop, is_back ? nullptr : &previous) : on_step(stop, is_back ? nullptr : &previous);
    if (changes_ == before && !is_back && course_.steps != 0) skip_call(stop.values, previous);
  }
  arm();
}

void loss_finder::arm() {
  using kind = watchpoint::kind;
  const bool samples = !held_ && (keeper_ || last_.how == loss::kind::unknown || !run_.has_watchpoints);
  run_.subscribe(held_ ? held_->address : 0, samples ? patience_ : 0);
  auto& slots = run_.process.watchpoints = {};
  run_.process.stepping = 0;
  if (!run_.has_watchpoints) return;
  unsigned next = first_word;
  if (held_) slots[next++] = {kind::write, held_->address};
  for (const std::uintptr_t bound : held_.value_or(memory_holder{}).bounds()) {
    if (bound != 0) slots[next++] = {kind::write, bound};
  }
  if (keeper_ && keeper_->local && keeper_->local->address != 0) slots[next++] = {kind::write, keeper_->local->address};
  for (auto each = idle_.rbegin(); each != idle_.rend() && next <= second_word; ++each) {
    if (each->address != 0) slots[next++] = {kind::access, each->address};
  }
  if (!held_ && !keeper_ && last_.how != loss::kind::unknown) slots[block_start] = {kind::access, block_.first().begin};
  if (keeper_ && course_.steps == 0 && course_.awaited.top == 0) course_.awaited = keeper_->call;
  if (course_.awaited.top != 0) {
    slots[code] = {kind::execute, course_.awaited.return_to, course_.thread};
  } else if (!held_ && !keeper_ && thread_start_ != 0) {
    slots[code] = {kind::execute, thread_start_};
  } else if (course_.steps != 0) {
    run_.process.stepping = course_.thread;
  }
}

/// Has the thread run until it is back in the user's innermost call, and then take `steps`.
void loss_finder::set_course(const stopped_thread& thread, unsigned steps) {
  constexpr unsigned most_steps = 16000;
  const std::size_t at = first_users(space_, thread.frames);
  course_ = {};
  ++changes_;
  if (at == thread.frames.size()) return;
  const bool steps_are_left = steps_taken_ < most_steps && can_step(space_, thread.frames[at].place);
  course_ = {thread.id, steps_are_left ? steps : 0, at != 0 ? thread.frames[at - 1] : live_frame{},
             thread.frames[0].values, true};
}

void loss_finder::look(const trap& stop) {
  const heap_view view = run_.look(stop);
  if (!find_holder(view) && keeper_) find_local(view.threads);
}

void loss_finder::sample(const trap& stop) {
  constexpr unsigned most_in_a_row = 64;
  const stopwatch timed{sampling_time_};
  if (keeper_ && stop.thread == keeper_->thread && run_.has_watchpoints) {
    const std::vector<live_frame> frames = run_.frames_at(stop);
    if (frames.back().top > keeper_->call.top && find_call(frames, keeper_->call) == nullptr) return leave(stop, false);
    if (course_.awaited.top != 0 && find_call(frames, course_.awaited) == nullptr) course_.awaited = keeper_->call;
  }
  const std::uint64_t patience = patience_;
  look(stop);
  if (++samples_ % most_in_a_row == 0 || !can_afford(sampling_time_)) patience_ = 2 * patience;
}

/// Lets a call that the last step has entered run to its end, unless it is worth stepping.
void loss_finder::skip_call(const registers& now, const registers& previous) {
  constexpr std::uintptr_t longest_instruction = 15;
  const std::uintptr_t place = now[rip].value_or(0), top = now[rsp].value_or(0), from = previous[rip].value_or(0);
  if (place - from <= longest_instruction) return;
  const std::uintptr_t return_to = space_.word_at(top);
  const bool is_call = top + sizeof top == previous[rsp] && return_to - from <= longest_instruction;
  if (keeper_ && block_.contains(now[rcx].value_or(0)) && symbol_entered_at(space_, place) == "pthread_create") {
    idle_ = block_.locals_in(space_, {{keeper_->thread, unwind(space_, previous, from)}});
    keeper_.reset();
    course_ = {};
    thread_start_ = now[rdx].value_or(0);
    last_ = unknown("it was handed to a thread that was not seen to start");
    return;
  }
  if (!can_step(space_, place) || (is_call && course_.steps < burst / 2))
    course_.awaited = {{}, 0, top + sizeof top, return_to};
}

void loss_finder::conclude(const trap& stop) {
  if (!run_.has_watchpoints && last_.how != loss::kind::freed) {
    last_ = unknown("no block that held it was freed, and there are no hardware watchpoints here to see more");
  } else if (!run_.has_watchpoints) {
    last_.detail = "without hardware watchpoints, a copy that outlived this was not seen";
  } else if (char any = 0; held_ && space_.copy(&any, held_->address, 1) == 0) {
    last_ = unknown((held_name_.empty() ? "its last pointer" : held_name_) +
                    " was in memory that dlclose or munmap took away");
  } else if (keeper_ && keeper_->has_it) {
    blame(*keeper_, loss::kind::kept_by_local);
  }
  if (!block_.is_whole(run_.look(stop))) last_ = unknown("its cycle had other blocks in another run");
}

}  // namespace tenure::tool::explaining
