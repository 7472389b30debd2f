// Registry in, snapshot out.
#pragma once

#include <tenure/detail/check/holdings.hpp>
#include <tenure/detail/symbols/globals.hpp>

TENURE_DETAIL_OPEN(detail)

/// Takes the loader's lock and walks the stack, so it comes before the pause. `resume_pc` is the return address into
/// the frame that asked for the check, or 0 for the caller of exit.
inline void gather_roots(check_context& context, std::uintptr_t resume_pc) {
  context.has_caller = context.caller.sp != 0 || find_live_frame(resume_pc, context.caller);
  list_static_areas(context.areas);
  if (context.at_exit || context.left.count[record_tally] == 0) return;
  for (const static_area& area : context.areas) {
    char path[2048];
    module_path({area.range, area.bias, 0, area.module}, path, sizeof path);
    if (area.per_thread || is_third_party(path, context.state.options.third_party)) continue;
    for (const static_object& object : guarded_local_statics(path)) {
      const std::uintptr_t start = area.bias + object.offset;
      if (area.range.contains(start)) context.first_use_statics.push_back({start, start + object.size});
    }
  }
}

inline void add_wrapped_items(check_context& context, snapshot& taken) {
  if (!holdings(context).judge()) {
    taken.out_of_memory = true;
    for (judged_record& each : context.wrapped) each.why = excuse::kept;
  }
  for (judged_record& each : context.wrapped) {
    if (each.why == excuse::none && context.mixed_modes) each.why = excuse::mixed_modes;
    if (each.why == excuse::none && context.state.has_gap(lost_release)) each.why = excuse::stale_records;
    if (each.why == excuse::kept) continue;
    record& entry = *each.entry;
    const bool is_guard = context.state.types[entry.type].form == resource_form::guard;
    snapshot_item item =
        context.item_for(entry.type, entry.value.address(), is_guard ? 0 : entry.bytes, entry.stack, each.why);
    if (entry.has(record::orphaned)) {
      item.detail = taken.add_text("its memory was freed without its destructor");
    } else if (is_guard && entry.file != nullptr) {
      item.detail =
          taken.add_text(join({"armed at ", entry.file, ":", decimal(entry.number), " and never run"}).c_str());
    }
    each.item = static_cast<std::uint32_t>(taken.items.size());
    if (!taken.items.push_back(item)) each.why = excuse::kept;
    if (context.marks_reported(item)) entry.set(record::reported);
  }
}

/// Returns at once if nothing that was acquired in the scope is live.
inline void take_snapshot(check_context& context, std::uintptr_t resume_pc, snapshot& taken) {
  registry& state = context.state;
  const process_checks* process = load_acquire(state.whole_process);
  if (process != nullptr) process->settle_down(context);
  {
    const section inside(context.thread);
    context.left = state.cohorts.count(context.scope);
  }
  if ((context.left.count[block_tally] | context.left.count[record_tally] | context.left.count[raw_tally]) == 0) return;

  gather_roots(context, resume_pc);
  {
    const registry_pause paused(context.thread);
    if ((taken.pause_failed = !paused.complete())) return;
    context.left = state.cohorts.count(context.scope);
    if (state.types.has_wrapped()) add_wrapped_items(context, taken);
    if (process != nullptr) process->inspect(context, taken);
  }
  taken.out_of_memory |=
      context.lacks_threads || context.areas.failed() || taken.items.failed() || taken.edges.failed();
  wipe_dead_stack();
}

TENURE_DETAIL_CLOSE
