// The part of loss_finder for a block that a global or another block holds.
#include "loss_finder.hpp"
#include "stores.hpp"

namespace tenure::tool::explaining {

/// True if a word outside the stacks has it.
bool loss_finder::find_holder(const heap_view& view) {
  const std::uintptr_t before = held_ ? held_->address : 0;
  const std::vector<memory_holder> holders = block_.holders_in(view);
  // What has been removed from a container stays in its spare room, whatever becomes of the container.
  const auto holds = [&](const memory_holder& each) {
    return block_.is_held_by(space_, each) && (each.buffer.end == 0 || each.address != removed_);
  };
  const auto found = std::find_if(holders.begin(), holders.end(), holds);
  if (found == holders.end()) return false;
  held_ = *found;
  keeper_.reset();
  idle_.clear();
  looks_due_ = 0;
  last_ = unknown("what held it last was neither overwritten nor freed");
  if (before != held_->address) held_name_.clear();
  // In the middle of a library's work, a vector may not have its new block yet, nor a map its node.
  const bool is_settled =
      (is_users_place(space_, view.threads[0].frames[0].place) && held_->buffer.end == 0) || !run_.has_watchpoints;
  set_course(view.threads[0], is_settled ? 0 : 300);
  if (is_settled) course_ = {};
  if (is_settled && held_name_.empty() && can_afford(naming_time_)) {
    const stopwatch timed{naming_time_};
    held_name_ = holder_names(view).owner_of(held_->address);
  }
  return true;
}

void loss_finder::settle(const trap& stop, const registers* previous) {
  ++steps_taken_;
  const unsigned steps = course_.steps -= course_.steps != 0 ? 1 : 0;
  if (held_->buffer.end != 0 && previous != nullptr) {
    const address_range stored = stored_by(space_, *previous);
    const auto is_its_start_or_end = [&](std::uintptr_t at) {
      return space_.word_at(at) == held_->buffer.begin || space_.word_at(at) == held_->buffer.end;
    };
    if (stored.end == 0 || !(is_its_start_or_end(stored.begin) || is_its_start_or_end(stored.end - 8))) return;
  } else if (held_->buffer.end == 0 && steps != 0 && !is_users_place(space_, stop.values[rip].value_or(0))) {
    return;
  }
  const memory_holder before = *held_;
  if (!find_holder(run_.look(stop))) held_ = before;
  course_.steps = std::min(course_.steps, steps);
  course_.awaited = {};
}

void loss_finder::on_write(const trap& stop, bool is_of_container) {
  const std::uintptr_t end = held_->vector_end;
  const bool has_moved = is_of_container && (end != 0 ? space_.word_at(end - sizeof end) - 1 >= held_->address
                                                      : space_.word_at(held_->deque) == 0);
  if (!has_moved && block_.is_held_by(space_, *held_)) return;
  end_holder(stop, is_of_container ? loss::kind::removed : loss::kind::overwritten, 0);
}

void loss_finder::end_holder(const trap& stop, loss::kind how, std::uintptr_t freed) {
  const memory_holder ended = *held_;
  const bool was_seen = how != loss::kind::freed || block_.is_held_by(space_, ended);
  heap_view view = run_.look(stop, freed);
  if (find_holder(view)) return;
  held_.reset();
  if (how == loss::kind::removed) removed_ = ended.address;
  loss event;
  event.how = how;
  std::string owner;  // The class whose destructor could have released it.
  if (naming_time_ < std::chrono::seconds(2)) {
    const stopwatch timed{naming_time_};
    const heap_view whole = freed != 0 ? run_.look(stop) : view;
    holder_names names(whole);
    const member_path path = names.word(ended.address);
    if (path.has_destructor) owner = path.name.substr(0, path.name.find("::"));
    if (type_.empty()) type_ = block_.class_behind(space_, path);
    event.holder = !path.name.empty() ? path.name : !held_name_.empty() ? held_name_ : names.owner_of(ended.address);
    event.is_element = path.name.empty() && (path.is_pointer || ended.bounds()[0] != 0);
    if (path.name.empty() && !event.is_element) event.holder.clear();
  }
  // `delete` calls a virtual destructor through a pointer, and is the line that frees.
  const std::vector<live_frame>& frames = view.threads[0].frames;
  const std::size_t at = first_users(space_, frames);
  event.is_vague = at != 0 && at < frames.size() && may_hide_callee(space_, frames[at]) &&
                   space_.module_at(space_.word_at(freed)).file == nullptr;
  lose(view, event);
  const bool is_deleted = freed != 0 && at < frames.size() && !last_.stack.empty() &&
                          detail::starts_with(symbol_called_by(space_, frames[at]), "_Zdl");
  if (is_deleted && !owner.empty() && last_.detail.empty() && !detail::contains(last_.stack[0].function, "~" + owner))
    last_.detail = owner + "::~" + owner + " had not released it";
  const bool is_optimised = at < frames.size() && space_.scopes_at(frames[at].place).back().is_optimised;
  if (is_optimised && freed != 0 && ended.bounds()[0] != 0)
    last_.detail = "it may have been removed from there just before, which an optimised build does not tell";
  if (ended.buffer.end != 0) last_ = unknown("it was last in a container whose ends could not be watched");
  if (!was_seen) last_ = unknown("a pointer to it was overwritten unseen");
}

}  // namespace tenure::tool::explaining
