// The one pipeline behind every leak check: registry, snapshot, findings, report.
#pragma once

#include <tenure/detail/check/coverage.hpp>
#include <tenure/detail/check/finish.hpp>
#include <tenure/detail/check/fold.hpp>
#include <tenure/detail/check/take_snapshot.hpp>
#include <tenure/detail/report/deliver.hpp>

TENURE_DETAIL_OPEN(detail)

/// Which of the rules in docs/checks.md apply.
enum class check_rules : std::uint8_t {
  scope,
  exit,
  early_exit,   // The same, before the shared libraries' destructors.
  running,      // Those of exit in a program that goes on, as LeakSanitizer's calls ask: only memory and misuse fail.
  interrupted,  // The same at a moment that the program has not chosen, when any wrapper may be in use.
};

struct check_request {
  check_kind kind;
  check_scope scope;
  std::uintptr_t resume_pc;  // The return address into the user's frame; 0 at exit.
  bool settles;              // Marks what fails as reported.
  check_rules rules = check_rules::scope;
  const live_frame* caller = nullptr;  // Where an unwinder cannot find it.
  pointer_trace* trace = nullptr;
};

/// Makes the registry agree with the kernel about which descriptors are open. Call before beginning an epoch.
inline void refresh_raw_resources() noexcept {
  thread_state* own = this_thread_state();
  const process_checks* process = own != nullptr ? load_acquire(own->home->whole_process) : nullptr;
  if (process != nullptr) process->refresh(*own);
}

/// Begins the epoch of a leak check, and returns it; 0 if there is no memory.
inline std::uint64_t begin_checked_epoch() noexcept {
  thread_state* own = this_thread_state();
  const process_checks* process = own != nullptr ? load_acquire(own->home->whole_process) : nullptr;
  if (process != nullptr) process->prepare(*own);
  wipe_own_stack();  // An old pointer there could end up in a new frame, and be the address of a leak.
  return begin_epoch();
}

/// Does not fail, and has no names yet.
inline finding finding_for_site(registry& state, type_id type, stack_id stack, amount size) {
  finding found;
  found.resource = state.types[type].resource;
  found.state = leak_state::reachable;
  found.name = state.types[type].name;
  found.size = size;
  found.stack = unnamed_stack(stack);
  return found;
}

inline void add_misuse(registry& state, const misuse_log::entry& entry, bool doubtful, report& result) {
  const misuse& event = entry.event;
  finding& found = result.findings.emplace_back();
  found.problem = problem::misuse;
  found.resource = state.types[event.type].resource;
  if (event.advice != nullptr) found.reason = event.advice;
  if (doubtful) found.reason = "an untracked source file may explain it";
  found.fails = !doubtful && !event.is_excused;
  found.name = state.types[event.type].name;
  found.detail = event.what != nullptr ? event.what : "";
  found.size = {load_relaxed(entry.count), load_relaxed(entry.count) * event.bytes};
  found.stack = unnamed_stack(event.stack);
  found.other_stack = unnamed_stack(event.other_stack);
  if (event.other_stack != 0 && event.other_role != nullptr) found.other_role = event.other_role;
}

/// What has not been reported yet, of what `scope` covers.
inline void add_open_misuse(registry& state, const check_scope& scope, bool settles, report& result) {
  state.misuses.for_each([&](misuse_log::entry& entry) {
    if (!entry.is_open() || !scope.covers(entry.event.epoch, entry.event.thread)) return;
    if (settles) store_relaxed(entry.reported, true);
    add_misuse(state, entry, is_wrapped(entry.event.type) && has_mixed_modes(), result);
  });
}

inline void say_out_of_memory(report& result) { add_once(result.gaps, "the check ran out of memory"); }

inline void add_snapshot_gaps(const snapshot& taken, report& result) {
  if (taken.pause_failed)
    add_once(result.gaps, "a thread stayed inside the allocator for longer than stop_timeout, so nothing was scanned");
  if (taken.out_of_memory) say_out_of_memory(result);
  if (taken.unstopped_threads != 0) {
    result.gaps.push_back(
        join({phrase::counted(taken.unstopped_threads, "thread"),
              " could not be stopped, so leaks are unconfirmed: a register may hold their pointers. Set "
              "stop_signal in TENURE_OPTIONS to a signal that no thread blocks"}));
  }
}

/// A report whose stacks have no names yet, and to which no suppression has been applied. Its leaks go into `leaks`, if
/// that is not null.
inline void draft_check(thread_state& own, const check_request& request, report& result,
                        recorded_findings* leaks = nullptr) {
  registry& state = *own.home;
  check_context context(own);
  context.scope = request.scope;
  context.at_exit = request.rules != check_rules::scope;
  context.is_interrupted = request.rules == check_rules::interrupted;
  context.memory_only = request.rules == check_rules::running || context.is_interrupted;
  if (request.caller != nullptr) context.caller = *request.caller;
  context.libraries_live = request.rules == check_rules::early_exit;
  context.settles = request.settles;
  context.trace = request.trace;
  context.mixed_modes = has_mixed_modes();
  {
    const section inside(own);  // Notices a fork.
    context.scope.first_epoch = std::max(context.scope.first_epoch, state.first_epoch);
  }
  snapshot taken;
  take_snapshot(context, request.resume_pc, taken);
  if (state.explainer != nullptr) state.explainer->sees_snapshot(taken);
  recorded_findings own_list;
  if (!folding(taken, leaks != nullptr ? *leaks : own_list, result, state.options.show_text).run())
    taken.out_of_memory = true;
  own_list.unpack(result.findings);
  add_open_misuse(state, context.scope, request.settles, result);
  add_snapshot_gaps(taken, result);
}

/// True if the check has failed, and `tenure run --explain` will get its report.
inline bool hand_to_explainer(const registry& state, const report& result, finding_list& findings) {
  // A server that had to be stopped would not end if it were run again.
  if (state.explainer == nullptr || load_acquire(state.finish_stop) != nullptr ||
      findings.verdict_of(result) != verdict::failed)
    return false;
  report_json json;
  json.write(result, findings);
  return state.explainer->takes_report(json.out.data(), json.out.size());
}

/// Every check ends here, so none can be clean without having covered what it was asked to.
inline void finish_check(const registry& state, report& result, recorded_findings& findings, bool settles) {
  add_coverage_gaps(state, kind_of(result), result);
  if (state.stacks.shortened() && !(result.findings.empty() && findings.all.empty()))
    add_once(result.notes, "some stacks were cut short: raise stack_memory in TENURE_OPTIONS");
  finish(result, findings, state.options,
         state.default_suppressions != nullptr ? state.default_suppressions() : nullptr, settles);
  if (kind_of(result) != check_kind::exit && !only_lists(kind_of(result))) hand_to_explainer(state, result, findings);
}

inline void finish_check(const registry& state, report& result) {
  recorded_findings findings;
  finish_check(state, result, findings, false);
  findings.unpack(result.findings);
}

/// Short enough to need no allocation, so the verdict is `incomplete` whenever one small one is possible.
inline void give_up_for_memory(report& result) {
  result.findings.clear();
  const bool said = as_internal_work([&] { add_once(result.gaps, "out of memory"); });
  if (!said) result.check.clear();
}

/// Makes a report by `work(thread_state, report)`, unless checks are off.
template <class Work>
report make_check(check_kind kind, Work work) {
  report result;
  thread_state* own = this_thread_state();
  if (own != nullptr && !checks_are_on(*own->home)) return result;
  if (own != nullptr && kind != check_kind::exit && !only_lists(kind)) store_relaxed(own->home->checks_itself, true);
  result.check = word_for(kind);
  if (own == nullptr || !as_internal_work([&] { work(*own, result); })) give_up_for_memory(result);
  return result;
}

/// With `packed`, the findings are there and not in the report.
inline report run_check(const check_request& request, recorded_findings* packed = nullptr) {
  bool is_done = false;
  report checked = make_check(request.kind, [&](thread_state& own, report& result) {
    if (request.scope.first_epoch == 0) return give_up_for_memory(result);
    recorded_findings own_list;
    recorded_findings& findings = packed != nullptr ? *packed : own_list;
    draft_check(own, request, result, &findings);
    finish_check(*own.home, result, findings, request.settles);
    own_list.unpack(result.findings);
    is_done = true;
  });
  if (!is_done && packed != nullptr) packed->all.clear();
  return checked;
}

TENURE_DETAIL_CLOSE
