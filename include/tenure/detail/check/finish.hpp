// The last step of every check: from findings with bare stacks to the report that users see.
#pragma once

#include <tenure/detail/check/block_types.hpp>
#include <tenure/detail/check/repeats.hpp>
#include <tenure/detail/registry/census.hpp>
#include <tenure/detail/suppress/baseline.hpp>
#include <tenure/detail/suppress/ready_rules.hpp>
#include <tenure/detail/symbols/names.hpp>
#include <tenure/detail/symbols/source_file.hpp>

TENURE_DETAIL_OPEN(detail)

/// Findings whose stacks stay in the registry.
struct recorded_findings : finding_list {
  recorded_findings() {
    stack_of = [](finding_list& list, stack_id id) {
      auto& self = static_cast<recorded_findings&>(list);
      call_stack stack = unnamed_stack(id);
      if (self.has_names) naming::rewrite(stack, self.modules);
      return stack;
    };
  }

  naming::module_finder modules;
  bool has_names = false;
};

namespace finishing {

inline void collect_stacks(std::vector<finding>& findings, std::vector<call_stack*>& stacks) {
  for (finding& found : findings) {
    stacks.push_back(&found.stack);
    if (!found.other_stack.empty()) stacks.push_back(&found.other_stack);
    for (chain_link& link : found.chain) stacks.push_back(&link.stack);
    collect_stacks(found.held, stacks);
  }
}

/// Adds to `calls` each frame that is not `seen`.
inline void collect_calls(const std::vector<packed_finding>& findings, key_map& seen, call_stack& calls) {
  for (const packed_finding& each : findings) {
    for (frame& call : unnamed_stack(each.stack)) {
      if (seen[naming::key_of(call)]++ == 0) calls.push_back(std::move(call));
    }
    collect_calls(each.held, seen, calls);
  }
}

/// Names those of `result` too, and moves them to the list.
inline void name_all(report& result, recorded_findings& findings, const settings& options) {
  if (findings.all.empty() && result.findings.empty()) return;
  key_map seen;
  call_stack calls;
  collect_calls(findings.all, seen, calls);
  std::vector<call_stack*> stacks{&calls};
  collect_stacks(result.findings, stacks);
  name_stacks(stacks, options.symbolizer, options.symbolizer_timeout, result.notes);
  findings.has_names = true;
  findings.adopt(result.findings);
}

inline void apply_strict(report& result, finding_list& findings) {
  if (only_lists(kind_of(result))) return;
  for (packed_finding& found : findings.all) {
    if (found.form->problem == problem::setup || found.fails) continue;
    // Release 0.1 did not see system objects, and a program that it passed must go on passing.
    if (kind_of(result) == check_kind::exit && found.form->resource == resource_class::key && found.form->name != "key")
      continue;
    found.fails = true;
    if (!found.form->reason.empty())
      findings.set_text(found, &finding::reason, found.form->reason + "; it fails only under strict=1");
  }
  if (!result.gaps.empty()) add_once(result.errors, "the check is incomplete, which fails under strict=1");
}

inline void note_missing_lines(report& result, const finding& found, naming::module_finder& modules) {
  if (!found.fails || found.stack.empty()) return;
  const frame& lead = found.stack[found.lead];
  if (lead.line != 0 || lead.module.empty()) return;
  const symbol_table& table = modules(lead.module).table;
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

/// What the user's frame called, if the stack does not say so.
inline std::string hidden_callee(const finding& found, machine_code& code) {
  if (found.lead == 0 || found.stack[found.lead - 1].inlined) return {};
  const std::string_view called = code.import_called_by(found.stack[found.lead]);
  const bool is_known =
      called == found.stack[found.lead - 1].function || contains(called, "tenure::") || starts_with(called, "tenure_");
  return is_known ? "" : join({called});
}

/// Fills in what takes a finding's whole stack, since putting that together is the costly part.
inline void describe_all(report& result, recorded_findings& findings) {
  machine_code code(findings.modules);
  source_text source(source_file_of);
  const auto describe = [&](packed_finding& packed) {
    finding found = findings.open(packed);
    add_to_libraries(result.libraries, found);
    findings.set_text(packed, &finding::type, type_of_blocks(found, code, source));
    findings.set_text(packed, &finding::callee, hidden_callee(found, code));
    findings.set(packed, &finding::vtable, std::uintptr_t{0});
    return found;
  };
  for (packed_finding& packed : findings.all) {
    note_missing_lines(result, describe(packed), findings.modules);
    for (packed_finding& each : packed.held) describe(each);
  }
}

}  // namespace finishing

/// Names the stacks, applies suppressions, `strict` and the baseline, merges and sorts the findings, and fills in `id`,
/// `lead`, `type`, `callee`, `rule`, `libraries`, `process` and `program`. The findings of `result` join the others in
/// `findings`. `settles` if no later check finds the same. Keeps errno.
inline void finish(report& result, recorded_findings& findings, const settings& options, const char* extra_lsan_rules,
                   bool settles) {
  const errno_keeper keep_errno;
  result.process = static_cast<unsigned>(process_id());
  result.program = host::program_path();
  finishing::name_all(result, findings, options);
  suppressor(result, findings, options, extra_lsan_rules)
      .apply(options.unused_rules && kind_of(result) == check_kind::exit);
  if (options.strict) finishing::apply_strict(result, findings);
  merge_and_identify(findings, findings.all, {result.program, options.third_party});
  const bool counts_calls = ranks_repeats(kind_of(result));
  if (counts_calls) mark_repeated_sites(findings, settles);
  save_baseline(result, findings, options);
  apply_baseline(result, findings, options.baseline);
  if (counts_calls && options.fail_on == failing_leaks::repeats) spare_singles(findings);
  sort_findings(findings.all, counts_calls);
  if (options.print_rules) {  // A rule depends on all the other stacks.
    findings.unpack(result.findings);
    add_ready_rules(result.findings);
    findings.adopt(result.findings);
  }
  result.libraries.clear();
  if (!findings.all.empty()) finishing::describe_all(result, findings);
}

/// The same for a report that has all its findings, and keeps them.
inline void finish(report& result, const settings& options, const char* extra_lsan_rules = nullptr) {
  recorded_findings findings;
  finish(result, findings, options, extra_lsan_rules, false);
  findings.unpack(result.findings);
}

TENURE_DETAIL_CLOSE
