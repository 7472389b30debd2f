// Where a scan starts.
#pragma once

#include <tenure/detail/check/thread_views.hpp>
#include <tenure/detail/process/marker.hpp>

TENURE_DETAIL_OPEN(detail)

/// A registered region is in use, and so is the block or each mapping that has it.
inline void add_region(const registry& state, address_range range, marker& marks) noexcept {
  marks.add_root(range);
  marks.add_word(state.heap.containing(range.begin).address);
  for (const mapping* each = state.mappings.from(range.begin);
       each != state.mappings.end() && each->range.begin < range.end; ++each)
    marks.add_word(each->range.begin);
}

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
  state.records.for_each_paused([&](const record& each) {
    const std::uintptr_t value = each.value.address();
    if (each.type == 0 && !each.has(record::has_parent)) {
      if (each.has(record::kept)) {
        marks.add_root({value, value + each.bytes});
      } else {
        add_region(state, {value, value + each.bytes}, marks);
      }
    }
    if (each.type == thread_type && !each.has(record::started)) marks.add_word(each.holder.address());
    if (each.type == thread_type && each.has(record::ended)) marks.add_root(runtime.thread_block(value));
  });
}

inline void add_thread_storage(const thread_state& thread, marker& marks) noexcept {
  marks.add_root(runtime.thread_storage(thread.key));
  marks.add_word(thread.signal_stack);
}

inline void add_stack_roots(check_context& context, const thread_state* thread, address_range live,
                            marker& marks) noexcept {
  if (thread == nullptr || thread->fake_stack == nullptr) return marks.add_root(live);
  page_vector<address_range> ranges;
  add_stack(context, thread, live, ranges);
  context.lacks_threads = context.lacks_threads || ranges.failed();
  for (const address_range& range : ranges) marks.add_root(range);
}

/// What stays in use after its thread has gone: the environment, and in a forked child all of the other threads' data.
inline void add_abandoned_roots(check_context& context, marker& marks) noexcept {
  marks.add_root({address_of(__libc_stack_end), getauxval(AT_EXECFN)});
  for (const thread_state* each = context.state.threads; each != nullptr; each = each->next) {
    if (each->key == 0 || each->id != 0) continue;
    add_thread_storage(*each, marks);
    add_stack_roots(context, each, each->stack, marks);
  }
}

inline void add_thread_roots(check_context& context, const thread_view& view, bool guesses, marker& marks) noexcept {
  if (view.known != nullptr) {
    // The kernel goes on listing a thread after it is joined. Only the attempt to stop it shows that it has gone.
    if (!guesses && view.sp == 0 && load_relaxed(view.known->is_ending)) return;
    add_thread_storage(*view.known, marks);
  }
  add_stack_roots(context, view.known, view.registers, marks);
  if (view.sp == 0 && !guesses) return;
  marks.add_word(view.sp);  // On a fibre, this leads to its stack.
  // A first scan only looks for suspects, so it leaves out the red zone too.
  const thread_view seen{view.id, view.known, view.sp, view.stopped || !guesses};
  add_stack_roots(context, view.known, seen.live_stack(context.reader.map()), marks);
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
  add_stack_roots(context, &context.thread, stack, marks);
  for (const thread_view& view : views) add_thread_roots(context, view, guesses, marks);
  if (!marks.satisfied()) add_recorded_roots(context, marks);
  add_abandoned_roots(context, marks);
  marks.finish();
}

TENURE_DETAIL_CLOSE
