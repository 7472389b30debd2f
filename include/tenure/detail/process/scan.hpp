// The whole-process part of a check.
#pragma once

#include <tenure/detail/process/lost_memory.hpp>
#include <tenure/detail/process/open_resources.hpp>
#include <tenure/detail/process/pools.hpp>
#include <tenure/detail/process/roots.hpp>
#include <tenure/detail/process/sanitizer_heap.hpp>
#include <tenure/detail/process/second_look.hpp>
#include <tenure/detail/process/stop_threads.hpp>

TENURE_DETAIL_OPEN(detail)

inline void refresh_descriptors(thread_state& own) noexcept { reconcile_descriptors(section(own)); }

inline void prepare_for_scope(thread_state& own) noexcept {
  own.set_up = {};  // An initialiser may run a whole suite.
  refresh_descriptors(own);
  const section inside(own);
  if (!inside.nested()) note_stale_addresses(inside);
}

inline void settle_down(check_context& context) noexcept {
  wait_for_threads(context);
  refresh_descriptors(context.thread);
  wait_for_passing_descriptors(context);
}

/// Applies what has happened to unmarked blocks past the hooks. True if anything had.
inline bool correct_suspects(registry& state, const marker& marks, const unseen_heap& unseen) noexcept {
  bool changed = false;
  if (!sanitizer::is_present() && !unseen.exists()) return false;
  state.heap.for_each([&](const heap_block& block, std::uint8_t mark) {
    if (marks.reach_of(mark) == reach::certain) return;
    const bool is_free = unseen.exists() && unseen.block_at(block.address).end < block.address + block.size();
    if (is_free) drop_block(state, block);
    changed = is_free || (sanitizer::is_present() && ask_sanitizer_about(state, block)) || changed;
  });
  return changed;
}

/// A signal cuts sleep and poll short, so other threads are stopped only to confirm what a first scan suspects. A
/// server has had a signal already, and would rather be held up for one scan than for two.
inline void inspect_memory(check_context& context, snapshot& taken) noexcept {
  lost_memory lost(context, taken);
  page_vector<thread_view> views;
  look_at_threads(context, views);
  const auto collect = [&](const marker& marks, bool confirmed) {
    taken.out_of_memory |= marks.failed() || context.lacks_threads || context.reader.failed() || context.areas.failed();
    const bool blind = taken.out_of_memory || context.state.has_gap(lost_blocks) || context.state.has_unseen_blocks;
    lost.collect(marks, confirmed && !blind ? excuse::none : excuse::unconfirmed);
  };
  unseen_heap unseen(context);
  const auto look_again = [&](marker& marks) {
    if (lost.has_suspects(marks)) taken.out_of_memory |= !second_look(context, marks, unseen).run();
  };
  if (context.is_interrupted) unseen.find();
  if (!context.is_interrupted || views.empty() || unseen.exists() || sanitizer::is_present()) {
    marker marks(context, lost.weak(), context.trace);
    mark_from_roots(context, views, false, marks);
    if (!lost.has_suspects(marks)) return collect(marks, true);
    unseen.find();
    if (!correct_suspects(context.state, marks, unseen) && views.empty()) {
      look_again(marks);
      return collect(marks, true);
    }
  }
  const unsigned signal = context.state.options.stop_signal;
  thread_stopper stopper(signal != 0 ? static_cast<int>(signal) : SIGURG, {runtime.libc, runtime.libpthread});
  views.clear();
  const unsigned unstopped = stop_threads(context, stopper, views);
  if (context.trace != nullptr) context.trace->clear();
  marker marks(context, lost.weak(), context.trace);
  mark_from_roots(context, views, true, marks);
  look_again(marks);
  const unsigned loose = unstopped + stopper.escaped();
  const bool confirmed = loose == 0 || !lost.has_suspects(marks);
  if (!confirmed) taken.unstopped_threads = loose;
  collect(marks, confirmed);
}

inline void inspect_process(check_context& context, snapshot& taken) noexcept {
  const bool has_any = context.left.count[raw_tally] != 0 || !context.wrapped.empty();
  if (has_any && !context.memory_only) open_resources(context, taken).collect();
  inspect_memory(context, taken);
}

/// The root that has the word at `source`.
inline chain_step root_at(check_context& context, const page_vector<thread_view>& views,
                          std::uintptr_t source) noexcept {
  for (const static_area& area : context.areas) {
    if (area.per_thread || !area.range.contains(source)) continue;
    char path[2048];
    module_path({area.range, area.bias, 0, area.module}, path, sizeof path);
    const char* module = context.state.intern(path);
    return {0, chain_step::place::global, module != nullptr ? module : "", source - area.bias, 0};
  }
  for (const thread_view& view : views) {
    const auto id = static_cast<std::uint64_t>(view.id);
    if (view.known != nullptr && runtime.thread_storage(view.known->key).contains(source))
      return {0, chain_step::place::thread_storage, nullptr, id, 0};
    // A thread has gone on since an earlier scan.
    const thread_view whole{view.id, view.known, view.known != nullptr ? 0 : view.sp, true};
    if (whole.live_stack(context.reader.map()).contains(source)) return {0, chain_step::place::stack, nullptr, id, 0};
  }
  return {0, chain_step::place::marked, nullptr, 0, 0};
}

/// Adds the steps from the block or mapping at `target` to its root. False if they lead to none.
inline bool follow_trace(check_context& context, const page_vector<thread_view>& views, const pointer_trace& trace,
                         std::size_t index, std::uintptr_t target, page_vector<chain_step>& steps) noexcept {
  registry& state = context.state;
  // The heap may have changed since the scan, so that a chain leads in a circle.
  for (std::size_t length = 0; length <= trace.size(); ++length) {
    const traced_pointer* found = trace.find(target);
    if (found == nullptr) break;
    if (const heap_block block = state.heap.containing(found->source)) {
      steps.push_back(
          {index, chain_step::place::block, nullptr, block.size(), block.stack(state.stacks), found->source});
      target = block.address;
      continue;
    }
    chain_step step = root_at(context, views, found->source);
    step.target = index;
    step.source = found->source;
    const bool is_unknown = step.where == chain_step::place::marked;
    const locked guard(state.mappings.lock);
    const mapping* pages = is_unknown ? state.mappings.containing(found->source) : nullptr;
    if (pages != nullptr && pages->range.begin != target) {
      steps.push_back({index, chain_step::place::mapping, nullptr, pages->range.end - pages->range.begin,
                       pages->entry.stack(), found->source});
      target = pages->range.begin;
    } else if (is_unknown && context.trace != nullptr && state.heap.may_cover(found->source) &&
               trace.before(found->source) != 0) {
      target = trace.before(found->source);  // A block that has been freed since.
    } else {
      return steps.push_back(step);
    }
  }
  return false;
}

/// Searches breadth first, so each chain is a shortest one.
inline void explain_targets(check_context& context, const page_vector<std::uintptr_t>& targets,
                            page_vector<chain_step>& steps) noexcept {
  pointer_trace own_trace;
  page_vector<thread_view> views;
  look_at_threads(context, views);
  if (context.trace == nullptr) {
    const weak_pointers weak(context.state);
    marker marks(context, weak, &own_trace);
    mark_from_roots(context, views, true, marks);
    own_trace.sort();
  }
  views.push_back({context.thread.id, &context.thread, 0, true});
  const pointer_trace& trace = context.trace != nullptr ? *context.trace : own_trace;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const std::size_t before = steps.size();
    if (!follow_trace(context, views, trace, index, targets[index], steps)) steps.resize(before);
  }
}

TENURE_DETAIL_PER_MODULE inline constexpr process_checks whole_process_checks{
    refresh_descriptors, prepare_for_scope, settle_down, inspect_process, explain_targets, hidden_by_pools};

TENURE_DETAIL_CLOSE
