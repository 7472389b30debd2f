// Defines what <tenure/leak_check.hpp> declares.
#pragma once

#include <tenure/detail/check/chains.hpp>
#include <tenure/detail/check/inventory.hpp>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/leak_check.hpp>

TENURE_DETAIL_OPEN(detail)

TENURE_DETAIL_API open_scope begin_scope(threads whose) noexcept {
  thread_state* own = this_thread_state();
  if (own == nullptr) return {};
  add_atomically(own->home->open_checks, 1);
  return {begin_checked_epoch(), whose == threads::current ? own->number : 0};
}

/// Unless it has been read, checks it and deals with a failure.
inline verdict close_scope(open_scope scope, bool was_read, std::uintptr_t resume_pc) noexcept {
  registry* state = the_registry();
  if (state == nullptr) return verdict::incomplete;
  if (scope.first_epoch != 0) add_atomically(state->open_checks, -1);
  if (was_read) return verdict::not_checked;
  const report result = run_check({check_kind::scope, {scope.first_epoch, scope.thread}, resume_pc, true});
  handle_failure(*state, result);
  return result.verdict();
}

TENURE_DETAIL_ENTRY report check_scope_now(open_scope scope, bool settles) {
  return run_check({check_kind::scope, {scope.first_epoch, scope.thread}, TENURE_DETAIL_RETURN_ADDRESS(), settles});
}

TENURE_DETAIL_ENTRY void end_scope(open_scope scope, bool was_read) noexcept {
  close_scope(scope, was_read, TENURE_DETAIL_RETURN_ADDRESS());
}

TENURE_DETAIL_API report explain_block(std::uintptr_t address, std::uintptr_t resume_pc) {
  report result;
  result.check = word_for(check_kind::why_alive);
  const auto work = [&] {
    registry* state = the_registry();
    if (state == nullptr || load_acquire(state->whole_process) == nullptr) {
      return add_once(result.gaps, join({"why_alive needs whole-process tracking: ", process_advice}));
    }
    page_vector<std::uintptr_t> targets;
    for_each_live([&](const live_record& each) {
      const bool inside = address - each.address < each.bytes || address == each.address;
      const bool is_raw = each.type == block_type || each.type == mapping_type;
      if (!inside || !targets.empty() || (!is_raw && !state->heap.find(each.address))) return;
      targets.push_back(each.address);
      result.findings.push_back(finding_for_site(*state, each.type, each.stack, {1, each.bytes}));
    });
    if (targets.empty()) {
      result.errors.push_back(join({"0x", in_base(address, 16), " is not in a live block or mapping"}));
    } else {
      finding& found = result.findings[0];
      found.chain = chains_to(targets, resume_pc)[0];
      found.fails = found.chain.empty();
      found.state = found.fails ? leak_state::lost : leak_state::reachable;
      (found.fails ? result.lost : result.reachable) = found.size;
    }
    look_into_live_blocks(*state, result);
    settings plain;  // No rule may hide the answer.
    std::memcpy(plain.symbolizer, state->options.symbolizer, sizeof plain.symbolizer);
    std::memcpy(plain.third_party, state->options.third_party, sizeof plain.third_party);
    finish(result, plain);
  };
  if (!as_internal_work(work)) give_up_for_memory(result);
  return result;
}

TENURE_DETAIL_API failure_handler replace_failure_handler(failure_handler handler) noexcept {
  registry* state = the_registry();
  if (state == nullptr) return nullptr;
  return reinterpret_cast<failure_handler>(exchange_atomically(state->failure_handler, address_of(handler)));
}

TENURE_DETAIL_CLOSE
