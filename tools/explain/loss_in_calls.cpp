// The part of loss_finder for a block that only stacks and registers have.
#include <tenure/detail/report/text_phrases.hpp>
#include <tenure/detail/symbols/source_file.hpp>
#include <tenure/detail/symbols/source_text.hpp>

#include "loss_finder.hpp"
#include "shapes.hpp"
#include "stores.hpp"

namespace tenure::tool::explaining {
namespace {

constexpr std::uintptr_t largest_frame = 1U << 20U;

/// Whether the innermost calls are a check's, which reads everything.
bool is_in_check(const address_space& space, const std::vector<live_frame>& frames) {
  for (const live_frame& call : frames) {
    if (space.scopes_at(call.place).empty() && space.module_at(call.place).file != nullptr) return true;
    for (const scope& each : space.scopes_at(call.place)) {
      if (space.shelf.is_users(each.call)) return false;
      if (detail::contains(each.call.function, "detail::") && detail::is_tenure_frame(each.call)) return true;
    }
  }
  return false;
}

/// How many bytes a function returns that may hold a pointer.
std::uint64_t result_size(const address_space& space, const scope& function) {
  std::optional<Dwarf_Die> type =
      function.function ? plain_type(space, referred(*function.function, DW_AT_type)) : std::nullopt;
  const std::uint64_t size = size_of(type);
  return size >= sizeof(std::uintptr_t) ? size : 0;
}

/// The last line with a `return` that a function has run, since its epilogue has the line of the closing brace.
unsigned line_of_return(const address_space& space, const std::vector<std::uintptr_t>& path, const frame& function) {
  std::vector<unsigned> lines;
  for (auto place = path.rbegin(); place != path.rend() && lines.size() < 2; ++place) {
    const std::vector<scope>& scopes = space.scopes_at(*place);
    if (scopes.empty() || scopes.back().is_optimised || scopes.back().call.function != function.function) continue;
    if (std::find(lines.begin(), lines.end(), scopes.back().call.line) == lines.end())
      lines.push_back(scopes.back().call.line);
  }
  frame last = function;
  last.line = lines.size() == 2 ? lines[1] : 0;
  detail::source_text source(detail::source_file_of);
  const std::string_view text = source.line_of(last);
  return detail::contains(text, "return ") || detail::contains(text, "return;") ? last.line : 0;
}

}  // namespace

/// Makes a keeper of the user's innermost call.
void loss_finder::follow(const stopped_thread& thread, bool has_it) {
  keeper_.reset();
  set_course(thread, burst);
  patience_ = 1;
  const std::size_t at = first_users(space_, thread.frames);
  if (at == thread.frames.size()) return;
  loss blame;
  const call_stack stack = named_stack(space_, thread.frames);
  blame.stack = from_users_call(stack, space_.shelf);
  if (blame.stack.size() < stack.size())
    blame.source = detail::short_name(stack[stack.size() - blame.stack.size() - 1].function);
  const scope& function = space_.scopes_at(thread.frames[at].place).back();
  blame.is_vague = function.is_optimised;
  while (blame.is_vague && blame.stack.size() > 1 && blame.stack[0].function != function.call.function)
    blame.stack.erase(blame.stack.begin());
  if (!function.function)
    blame = unknown("only a local of " + detail::phrase::site(function.call) +
                    " or of its callers had it last, and there is no debug information about variables: build with -g");
  keeper_ = keeper{thread.id, thread.frames[at], has_it, blame, {}, {}};
}

/// Lets the outermost local that has newly got it take over from the keeper, if it will outlast that.
void loss_finder::find_local(const std::vector<stopped_thread>& threads) {
  for (const local_holder& each : block_.locals_in(space_, threads)) {
    const auto is_same = [&](const local_holder& other) { return other.key() == each.key(); };
    if (std::any_of(idle_.begin(), idle_.end(), is_same) || (each.is_parameter && each.address == 0)) continue;
    if (each.thread != (keeper_ ? keeper_->thread : threads[0].id)) continue;
    // In a call that began after the keeper, a variable that is yet to be set may have an old copy.
    if (keeper_ && each.top < keeper_->call.top && (each.address == 0 || each.address != stored_.address)) continue;
    if (keeper_ && keeper_->has_it) {
      const bool is_further_out = each.top == keeper_->call.top ? !keeper_->local || each.scope > keeper_->local->scope
                                                                : each.top > keeper_->call.top;
      if (!is_further_out) continue;
    }
    return adopt(threads, each);
  }
}

void loss_finder::adopt(const std::vector<stopped_thread>& threads, const local_holder& local) {
  const stopped_thread& thread = *std::find_if(threads.begin(), threads.end(),
                                               [&](const stopped_thread& each) { return each.id == local.thread; });
  const live_frame& call = thread.frames[local.frame];
  const auto is_same = [&](const local_holder& other) { return other.key() == local.key(); };
  idle_.erase(std::remove_if(idle_.begin(), idle_.end(), is_same), idle_.end());
  if (!keeper_ || keeper_->thread != local.thread || (course_.steps == 0 && !course_.must_look))
    set_course(thread, burst);
  const scope& function = space_.scopes_at(call.place)[local.scope];
  loss blame;
  blame.holder = local.name;
  if (type_.empty()) type_ = local.type;
  blame.how = loss::kind::kept_by_local;
  live_frame before = call;  // A step has gone past the instruction that set it, perhaps to the next line.
  if (local.frame == 0 && stored_.by != 0 && space_.scopes_at(stored_.by).size() == space_.scopes_at(call.place).size())
    before.place = stored_.by;
  std::vector<live_frame> frames(thread.frames.begin() + static_cast<std::ptrdiff_t>(local.frame), thread.frames.end());
  frames[0] = before;
  blame.stack = named_stack(space_, frames);
  while (!blame.stack.empty() && blame.stack[0].function != function.call.function)
    blame.stack.erase(blame.stack.begin());
  if (function.call.inlined && result_size(space_, function) != 0) {
    blame.detail = "it may also have been returned from there, which an optimised build does not tell";
  } else if (local.address == 0) {
    blame.detail = "an optimised build keeps that in a register, so the line is where it got the pointer";
  }
  keeper_ = keeper{thread.id, call, true, blame, local, {}};
  patience_ = 1;
}

void loss_finder::lose(const heap_view& view, loss event) {
  const call_stack whole = named_stack(space_, view.threads[0].frames);
  event.is_at_exit = std::any_of(whole.begin(), whole.end(), [](const frame& call) { return call.symbol == "exit"; });
  event.stack = from_users_call(whole, space_.shelf);
  // A function that is given the address of a plain local only does as its caller asks.
  if (event.is_local && keeper_ && !keeper_->local->is_member && !keeper_->blame.stack.empty()) {
    const auto is_owner = [&](const frame& call) { return call.function == keeper_->blame.stack[0].function; };
    const auto owner = std::find_if(event.stack.begin(), event.stack.end(), is_owner);
    if (owner != event.stack.end()) event.stack.erase(event.stack.begin(), owner);
  }
  idle_ = block_.locals_in(space_, view.threads);
  last_ = std::move(event);
  follow(view.threads[0], false);
  // An inlined function has no return at which to see that it hands the pointer on.
  const std::size_t at = first_users(space_, view.threads[0].frames);
  std::size_t returning = ~std::size_t{0};
  const std::vector<scope>& scopes =
      space_.scopes_at(at < view.threads[0].frames.size() ? view.threads[0].frames[at].place : 0);
  const auto is_users = [&](const scope& each) { return space_.shelf.is_users(each.call); };
  if (const auto own = std::find_if(scopes.begin(), scopes.end(), is_users);
      own != scopes.end() && own->call.inlined && result_size(space_, *own) != 0 &&
      block_.is_in(view.threads[0].frames[at].values)) {
    returning = static_cast<std::size_t>(own - scopes.begin());
    last_.detail = "it may have been returned from there, which an optimised build does not tell";
  }
  // An object on a stack holds it as well as one on the heap does.
  const auto takes_over = [&](const local_holder& each) {
    const bool is_stale = std::find(stale_.begin(), stale_.end(), each.address) != stale_.end();
    return (each.is_member && each.address != 0 && !each.is_parameter && !is_stale) ||
           (each.thread == view.threads[0].id && each.frame == at && each.scope > returning);
  };
  if (const auto heir = std::find_if(idle_.begin(), idle_.end(), takes_over); heir != idle_.end())
    adopt(view.threads, local_holder(*heir));
}

/// `address` is a local's, or 0 for the block itself.
void loss_finder::on_use(const trap& stop, std::uintptr_t address) {
  const std::vector<stopped_thread> own{{stop.thread, run_.frames_at(stop)}};
  if (is_in_check(space_, own[0].frames)) return;
  if (address != 0 && keeper_ && keeper_->local && keeper_->local->address == address) return on_local_written(stop);
  // The string functions touch the neighbours of what they are given.
  const loaded_module by = space_.module_at(own[0].frames[0].place);
  if (by.file != nullptr && detail::is_runtime_module(by.file->path) && (address != 0 || !block_.is_in(stop.values)))
    return;
  const heap_view view = run_.look(stop);
  if (find_holder(view)) return;
  for (const local_holder& each : block_.locals_in(space_, view.threads)) {
    if (address != 0 ? each.address != address : each.thread != stop.thread) continue;
    const bool is_further_in =
        keeper_ && keeper_->has_it && keeper_->thread == each.thread && each.top < keeper_->call.top;
    if (!is_further_in && !(address == 0 && each.is_parameter)) return adopt(view.threads, each);
  }
  const auto is_there = [&](const local_holder& each) { return each.address == address; };
  idle_.erase(std::remove_if(idle_.begin(), idle_.end(), is_there), idle_.end());
  if (address == 0) last_ = unknown("it was still used after the last pointer to it that could be seen");
}

void loss_finder::on_local_written(const trap& stop) {
  const local_holder local = *keeper_->local;
  if (block_.contains(space_.word_at(local.address))) return;
  const heap_view view = run_.look(stop);
  if (find_holder(view)) return;
  const auto is_its = [&](const stopped_thread& each) { return each.id == local.thread; };
  const auto thread = std::find_if(view.threads.begin(), view.threads.end(), is_its);
  const live_frame* const call = thread != view.threads.end() ? find_call(thread->frames, keeper_->call) : nullptr;
  if (call == nullptr) return leave(stop, false);
  const auto objects = users_objects(space_, *thread);
  const bool is_in_scope = std::any_of(objects.begin(), objects.end(), [&](const auto& each) {
    const std::uint64_t offset = local.address - each.second.address;
    return offset < each.second.size && name_local(space_, each.second, offset).name == local.name;
  });
  if (!is_in_scope) {  // Another variable has taken its place.
    keeper_->local->address = 0;
    return;
  }
  loss event;
  event.how = loss::kind::overwritten;
  event.holder = local.name;
  event.is_local = true;
  lose(view, event);
}

/// `previous` is null if a whole call has been run.
void loss_finder::on_step(const trap& stop, const registers* previous) {
  if (!keeper_) return;
  const std::uintptr_t place = stop.values[rip].value_or(0), top = stop.values[rsp].value_or(0);
  if (previous != nullptr) keeper_->path.push_back((*previous)[rip].value_or(0));
  if (previous == nullptr && top >= keeper_->call.top) keeper_->path.clear();
  if (top >= keeper_->call.top) return leave(stop, place == keeper_->call.return_to);
  course_.steps -= course_.steps != 0 ? 1 : 0;
  ++steps_taken_;
  if (previous == nullptr) {
    const stopwatch timed{sampling_time_};
    if (std::exchange(course_.must_look, false) || can_afford(sampling_time_)) look(stop);
    return;
  }
  const std::uintptr_t from = (*previous)[rip].value_or(0),
                       stored = block_.holder_in(space_, stored_by(space_, *previous));
  stored_ = {stored, from};
  const auto is_there = [&](const local_holder& each) { return stored != 0 && each.address == stored; };
  idle_.erase(std::remove_if(idle_.begin(), idle_.end(), is_there), idle_.end());
  constexpr std::uintptr_t red_zone = 128;
  if (stored != 0 && (stored < top - red_zone || stored >= keeper_->call.top)) {
    keeper_->has_given = keeper_->has_given || stored - keeper_->call.top < largest_frame;
    looks_due_ = keeper_->has_given ? 0 : 8;
    look(stop);
  } else if (looks_due_ != 0 && is_users_place(space_, place)) {
    --looks_due_;
    look(stop);
  } else if (stored != 0 || is_in_register(stop)) {
    find_local({{stop.thread, run_.frames_at(stop)}});
  }
  stored_ = {};
}

bool loss_finder::is_in_register(const trap& stop) const {
  const std::vector<scope>& scopes = space_.scopes_at(keeper_->call.place);
  const bool may_be_outdone = !keeper_->local || keeper_->local->scope + 1 < scopes.size();
  return !scopes.empty() && scopes.back().is_optimised && may_be_outdone && block_.is_in(stop.values);
}

bool loss_finder::is_returned(const trap& stop, const keeper& left) const {
  const scope& function = space_.scopes_at(left.call.place).back();
  const std::uintptr_t first = stop.values[rax].value_or(0), top = stop.values[rsp].value_or(0);
  const std::uint64_t size = function.function ? result_size(space_, function) : sizeof first;
  if (size == 0) return false;
  if (block_.contains(first) || (size == 2 * sizeof first && block_.contains(stop.values[rdx].value_or(0))))
    return true;
  std::optional<Dwarf_Die> type =
      function.function ? plain_type(space_, referred(*function.function, DW_AT_type)) : std::nullopt;
  const bool is_object = type && dwarf_haschildren(&*type) == 1;  // It is returned where rax points.
  return is_object && first - top < largest_frame && block_.holder_in(space_, {first, first + size}) != 0;
}

void loss_finder::leave(const trap& stop, bool has_returned) {
  const keeper left = *std::exchange(keeper_, std::nullopt);
  course_ = {};
  ++changes_;
  heap_view view = run_.look(stop);
  if (find_holder(view)) return;
  find_local(view.threads);
  if (keeper_) return;
  if (has_returned && (left.has_given || is_returned(stop, left))) {
    view.threads[0].frames[0].place -= 1;  // The line of the call.
    follow(view.threads[0], true);
    if (!keeper_) last_ = unknown("it was returned to code that is not the program's");
    if (keeper_ && keeper_->blame.source.empty() && !left.blame.stack.empty())
      keeper_->blame.source = detail::short_name(space_.scopes_at(left.call.place).back().call.function);
    return;
  }
  if (left.has_it) blame(left, has_returned ? loss::kind::returned : loss::kind::unwound);
  idle_ = block_.locals_in(space_, view.threads);
}

void loss_finder::blame(const keeper& last, loss::kind how) {
  loss event = last.blame;
  const bool follows_holder =
      last_.how >= loss::kind::overwritten && last_.how <= loss::kind::freed && !last_.is_local && !last_.stack.empty();
  // A function that takes it from its holder and then only uses it has lost it at that line.
  if (follows_holder && !event.stack.empty() && last_.stack[0].function == event.stack[0].function) return;
  if (!event.stack.empty()) {
    event.how = event.stack[0].inlined || (last.local && last.local->address == 0) ? loss::kind::kept_by_local : how;
    if (const unsigned line =
            how == loss::kind::returned && last.local ? line_of_return(space_, last.path, event.stack[0]) : 0)
      event.stack[0].line = line;
    if (follows_holder) event.detail = "before that, " + detail::phrase::site(last_.stack[0]) + ' ' + action_of(last_);
  }
  last_ = std::move(event);
}

}  // namespace tenure::tool::explaining
