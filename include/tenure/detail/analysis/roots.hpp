// Where a scan starts, and how other threads are stopped for it.
#pragma once

#include <tenure/detail/analysis/marker.hpp>
#include <tenure/detail/analysis/thread_views.hpp>
#include <tenure/detail/os/thread_stop.hpp>

namespace tenure::detail {

/// What the registry itself knows to be in use: wrappers that do not fail, registered ranges, and the arguments and
/// results of threads. The registry is paused, so its tables need no locks.
inline void add_recorded_roots(check_context& context, marker& marks) noexcept {
  registry& state = context.state;
  for (const judged_record& each : context.wrapped) {
    const resource_form form = state.types[each.entry->type].form;
    if (each.why == excuse::none || each.entry->has(record::orphaned) || form == resource_form::integer) continue;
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

inline void add_thread_roots(check_context& context, const thread_view& view, bool guesses, marker& marks) noexcept {
  if (view.known != nullptr) marks.add_root(runtime.thread_storage(view.known->key));
  if (view.sp == 0 && !guesses) return;
  marks.add_word(view.sp);  // On a fibre, this leads to its stack.
  marks.add_root(view.live_stack(context.reader.map()));
}

/// Marks all that is reachable. Unless it `guesses`, it leaves out the stack of a thread that is running, since there
/// is no telling which of its words are stale.
inline void mark_from_roots(check_context& context, const page_vector<thread_view>& views, bool guesses,
                            marker& marks) noexcept {
  for (const static_area& area : context.areas) {
    // Another allocator's variables point at free memory that has been handed out again.
    if (!area.per_thread && !runtime.allocator.contains(area.range.begin)) marks.add_root(area.range);
  }
  marks.add_root(runtime.thread_storage(context.thread.key));
  marks.prefer_roots_so_far();
  const address_range stack = own_live_stack(context);
  for (const std::uintptr_t word : context.caller.registers) marks.add_word(word, stack.begin);
  if (context.has_caller && !context.thread.stack.contains(context.caller.sp))
    marks.add_word(context.caller.sp, stack.begin);
  marks.add_root(stack);
  for (const thread_view& view : views) add_thread_roots(context, view, guesses, marks);
  if (!marks.satisfied()) add_recorded_roots(context, marks);
  marks.finish();
}

/// Stops every thread that is not waiting for the check already, and returns how many it could not.
inline unsigned stop_threads(check_context& context, thread_stopper& stopper,
                             page_vector<thread_view>& views) noexcept {
  constexpr std::uint64_t patience = 100;  // ms: a thread often blocks signals for a moment.
  struct attempt {
    bool sent, settled;
  };
  page_vector<attempt> attempts;
  const std::uint64_t start = milliseconds_now();
  for (unsigned round = 64;; back_off(round)) {
    add_thread_views(context, views);
    if (!attempts.resize(views.size())) return static_cast<unsigned>(views.size());
    unsigned open = 0, refusing = 0, newly_stopped = 0;
    for (std::size_t i = 0; i < views.size(); ++i) {
      thread_view& view = views[i];
      if (view.stopped || attempts[i].settled) continue;
      const std::uintptr_t parked =
          view.known != nullptr && !attempts[i].sent ? load_acquire(view.known->parked_sp) : 0;
      if (parked != 0) view.sp = parked;
      const auto progress =
          parked != 0 ? thread_stopper::progress::stopped : stopper.stop(view.id, attempts[i].sent, view.sp);
      view.stopped = progress == thread_stopper::progress::stopped;
      if (progress == thread_stopper::progress::gone) view = {view.id, nullptr, 0, attempts[i].settled = true};
      newly_stopped += view.stopped ? 1 : 0;
      open += view.stopped ? 0 : 1;
      refusing += progress == thread_stopper::progress::refuses ? 1 : 0;
    }
    // One that has only just stopped may have started another, so the list is read once more.
    if (open == 0 && newly_stopped == 0) return 0;
    const std::uint64_t waited = milliseconds_now() - start;
    if (waited > context.state.options.stop_timeout || (open != 0 && open == refusing && waited > patience))
      return open;
  }
}

}  // namespace tenure::detail
