// Where a scan starts, and how other threads are stopped for it.
#pragma once

#include <tenure/detail/check/thread_views.hpp>
#include <tenure/detail/process/marker.hpp>
#include <tenure/detail/process/thread_stop.hpp>

TENURE_DETAIL_OPEN(detail)

/// What the registry itself knows to be in use: wrappers that do not fail, registered ranges, and the arguments and
/// results of threads. The registry is paused, so its tables need no locks.
inline void add_recorded_roots(check_context& context, marker& marks) noexcept {
  registry& state = context.state;
  for (const judged_record& each : context.wrapped) {
    const resource_form form = state.types[each.entry->type].form;
    if (each.why == excuse::none || each.entry->has(record::orphaned) || is_number(form)) continue;
    // One from before the scope is no root unless it is kept: what it holds may have been lost with it since.
    if (each.why != excuse::kept || each.entry->has(record::kept) || each.entry->holder.get() == 0) {
      marks.add_word(each.entry->value.address());
    }
  }
  state.records.for_each_shard([&](record_shard& shard) {
    shard.for_each([&](const record& each) {
      const std::uintptr_t value = each.value.address();
      if (each.type == 0 && !each.has(record::has_parent)) marks.add_root({value, value + each.bytes});
      if (each.type == thread_type) marks.add_word(each.holder.address());
      if (each.type == thread_type && each.has(record::ended))
        marks.add_root({value, value + runtime.thread_block_size});
      return false;
    });
  });
}

inline void add_thread_storage(const thread_state& thread, marker& marks) noexcept {
  marks.add_root(runtime.thread_storage(thread.key));
  marks.add_word(thread.signal_stack);
}

/// What stays in use after its thread has gone: the environment, and in a forked child all of the other threads' data.
inline void add_abandoned_roots(check_context& context, marker& marks) noexcept {
  marks.add_root({address_of(__libc_stack_end), getauxval(AT_EXECFN)});
  for (const thread_state* each = context.state.threads; each != nullptr; each = each->next) {
    if (each->key == 0 || each->id != 0) continue;
    add_thread_storage(*each, marks);
    marks.add_root(each->stack);
  }
}

inline void add_thread_roots(check_context& context, const thread_view& view, bool guesses, marker& marks) noexcept {
  if (view.known != nullptr) add_thread_storage(*view.known, marks);
  marks.add_root(view.registers);
  if (view.sp == 0 && !guesses) return;
  marks.add_word(view.sp);  // On a fibre, this leads to its stack.
  // A first scan only looks for suspects, so it leaves out the red zone too.
  marks.add_root(thread_view{view.id, view.known, view.sp, view.stopped || !guesses}.live_stack(context.reader.map()));
}

/// Marks all that is reachable. Unless it `guesses`, it leaves out the stack of a thread that is running, since there
/// is no telling which of its words are stale.
inline void mark_from_roots(check_context& context, const page_vector<thread_view>& views, bool guesses,
                            marker& marks) noexcept {
  for (const static_area& area : context.areas) {
    // Another allocator's variables point at free memory that has been handed out again.
    if (!area.per_thread && !runtime.allocator.contains(area.range.begin)) marks.add_root(area.range);
  }
  add_thread_storage(context.thread, marks);
  marks.prefer_roots_so_far();
  const address_range stack = own_live_stack(context);
  for (const std::uintptr_t word : context.caller.registers) marks.add_word(word, stack.begin);
  if (context.has_caller && !context.thread.stack.contains(context.caller.sp))
    marks.add_word(context.caller.sp, stack.begin);
  marks.add_root(stack);
  for (const thread_view& view : views) add_thread_roots(context, view, guesses, marks);
  if (!marks.satisfied()) add_recorded_roots(context, marks);
  add_abandoned_roots(context, marks);
  marks.finish();
}

inline bool was_started_by_program(registry& state, int id) noexcept {
  bool found = id == state.process;
  state.records.for_each_shard([&](record_shard& shard) {
    shard.for_each([&](const record& each) {
      found = found || (each.type == thread_type && static_cast<int>(each.number) == id);
      return false;
    });
  });
  return found;
}

/// Stops every thread that is not waiting for the check already, and returns how many it could not.
inline unsigned stop_threads(check_context& context, thread_stopper& stopper,
                             page_vector<thread_view>& views) noexcept {
  constexpr std::uint64_t patience = 100;  // ms: a thread often blocks signals for a moment.
  enum class attempt : std::uint8_t { not_asked, refused, signalled, gone };
  page_vector<attempt> attempts;
  const std::uint64_t start = milliseconds_now();
  for (unsigned round = 64;; back_off(round)) {
    add_thread_views(context, views);
    if (!attempts.resize(views.size())) return static_cast<unsigned>(views.size());
    unsigned open = 0, refusing = 0, newly_stopped = 0;
    for (std::size_t i = 0; i < views.size(); ++i) {
      thread_view& view = views[i];
      attempt& stage = attempts[i];
      if (view.stopped || stage == attempt::gone) continue;
      bool sent = stage == attempt::signalled;
      const std::uintptr_t parked = view.known != nullptr && !sent ? load_acquire(view.known->parked_sp) : 0;
      stopped_thread state{parked != 0 ? parked : view.sp, {}};
      // A thread of the program's that blocks signals may rely on never being interrupted, until the process ends.
      const bool insists = stage == attempt::refused && ((context.at_exit && !context.memory_only) ||
                                                         !was_started_by_program(context.state, view.id));
      using progress = thread_stopper::progress;
      const progress now = parked != 0 ? progress::stopped : stopper.stop(view.id, insists, sent, state);
      view = {view.id, view.known, state.sp, now == progress::stopped, state.registers};
      if (now == progress::gone) view = {view.id, nullptr, 0, true};
      ++(view.stopped ? newly_stopped : open);
      refusing += now == progress::refuses && stage == attempt::refused ? 1U : 0U;
      stage = now == progress::gone      ? attempt::gone
              : sent                     ? attempt::signalled
              : now == progress::refuses ? attempt::refused
                                         : attempt::not_asked;
    }
    // One that has only just stopped may have started another, so the list is read once more.
    if (open == 0 && newly_stopped == 0) return 0;
    const std::uint64_t waited = milliseconds_now() - start;
    if (waited > context.state.options.stop_timeout || (open != 0 && open == refusing && waited > patience))
      return open;
  }
}

TENURE_DETAIL_CLOSE
