// The last step of every check: from findings with bare stacks to the report that users see.
#pragma once

#include <tenure/detail/check/repeats.hpp>
#include <tenure/detail/suppress/baseline.hpp>
#include <tenure/detail/suppress/ready_rules.hpp>
#include <tenure/detail/symbols/names.hpp>

TENURE_DETAIL_OPEN(detail)
namespace finishing {

inline void collect_stacks(std::vector<finding>& findings, std::vector<call_stack*>& stacks) {
  for (finding& found : findings) {
    stacks.push_back(&found.stack);
    if (!found.other_stack.empty()) stacks.push_back(&found.other_stack);
    for (chain_link& link : found.chain) stacks.push_back(&link.stack);
    collect_stacks(found.held, stacks);
  }
}

inline void merge_and_identify(std::vector<finding>& findings, const ownership& owner) {
  merge_alike(findings);
  for (finding& found : findings) {
    found.lead = lead_of(found.stack, owner);
    found.id = id_of(found, owner);
    merge_and_identify(found.held, owner);
    sort_findings(found.held);
  }
}

inline void apply_strict(report& result) {
  if (only_lists(kind_of(result))) return;
  for (finding& found : result.findings) {
    if (found.problem == problem::setup || found.fails) continue;
    found.fails = true;
    if (!found.reason.empty()) found.reason += "; it fails only under strict=1";
  }
  if (!result.gaps.empty()) add_once(result.errors, "the check is incomplete, which fails under strict=1");
}

inline void note_missing_lines(report& result, const finding& found) {
  if (!found.fails || found.stack.empty()) return;
  const frame& lead = found.stack[found.lead];
  if (lead.line != 0 || lead.module.empty()) return;
  const symbol_table& table = names_in(lead.module).table;
  if (table.readable() && !table.has_lines()) {
    add_once(result.notes, join({lead.module, " has no line numbers: build it with -g, or install its debug symbols"}));
  }
}

inline void add_to_libraries(std::vector<library_total>& totals, const finding& found) {
  const bool is_lost = found.state == leak_state::lost || found.state == leak_state::indirectly_lost;
  if (found.problem != problem::leak || !is_lost || found.stack.empty()) return;
  // strdup and std::string allocate for their callers.
  std::size_t caller = 0;
  while (caller < found.lead && is_plumbing(found.stack[caller])) ++caller;
  const std::string& module = found.stack[caller].module;
  std::size_t at = 0;
  while (at < totals.size() && totals[at].module != module) ++at;
  if (at == totals.size()) totals.push_back({module, {}});
  add_to(totals[at].lost, found.size);
  for (; at > 0 && totals[at - 1].lost.bytes < totals[at].lost.bytes; --at) std::swap(totals[at - 1], totals[at]);
}

}  // namespace finishing

/// Names the stacks, applies suppressions, `strict` and the baseline, merges and sorts the findings, and fills in `id`,
/// `lead`, `rule`, `libraries`, `process` and `program`. `settles` if no later check finds the same. Keeps errno.
inline void finish(report& result, const settings& options, const char* extra_lsan_rules = nullptr,
                   bool settles = false) {
  const errno_keeper keep_errno;
  result.process = static_cast<unsigned>(process_id());
  result.program = host::program_path();
  if (!result.findings.empty()) {
    std::vector<call_stack*> stacks;
    finishing::collect_stacks(result.findings, stacks);
    name_stacks(stacks, options.symbolizer, options.symbolizer_timeout, result.notes);
  }
  suppressor(result, options, extra_lsan_rules).apply(options.unused_rules && kind_of(result) == check_kind::exit);
  if (options.strict) finishing::apply_strict(result);
  finishing::merge_and_identify(result.findings, {result.program, options.third_party});
  const bool counts_calls = ranks_repeats(kind_of(result));
  if (counts_calls) mark_repeated_sites(result.findings, settles);
  save_baseline(result, options);
  apply_baseline(result, options.baseline);
  if (counts_calls && options.fail_on == failing_leaks::repeats) spare_singles(result.findings);
  sort_findings(result.findings, counts_calls);
  result.libraries.clear();
  if (options.print_rules) add_ready_rules(result.findings);
  for (const finding& found : result.findings) {
    finishing::note_missing_lines(result, found);
    finishing::add_to_libraries(result.libraries, found);
    for (const finding& each : found.held) finishing::add_to_libraries(result.libraries, each);
  }
}

TENURE_DETAIL_CLOSE
