// Gathers the findings of fail_each's runs. A mistake that many runs meet is one finding.
#pragma once

#include <tenure/detail/fail_each/failing_run.hpp>

TENURE_DETAIL_OPEN(detail)

/// Call through as_internal_work.
class failure_findings {
 public:
  failure_findings(registry& state, run_notes& notes) noexcept : state_(state), notes_(notes) {}

  /// `number` is the acquisition that the latest run failed, or 0.
  void add(report& draft, std::uint64_t number) {
    for (finding& found : draft.findings) {
      const std::uint64_t site = finding_fingerprint(found.name, found.stack, notes_.boundary);
      add(found, site + static_cast<unsigned>(found.problem) + (found.fails ? 8 : 0), number);
    }
    for (const std::string& gap : draft.gaps) add_gap(gap);
    for (const std::string& note : draft.notes) add_note(note);
  }

  void add_death(child_end end, double hang_seconds, std::uint64_t number) {
    finding found;
    found.problem = problem::crash;
    found.fails = true;
    found.name = "run";
    found.detail = end.how == child_end::way::hung ? join({"the run hung for ", fraction(hang_seconds, 3), " s"})
                   : end.how == child_end::way::signalled
                       ? join({"signal ", decimal(static_cast<unsigned>(end.number)), " (", strsignal(end.number), ")"})
                   : end.how == child_end::way::exited
                       ? join({"the run called exit with status ", decimal(static_cast<unsigned>(end.number))})
                       : "the run ended early, and the program collected its status";
    found.size = {1, 0};
    found.stack = stack_at("", notes_.died_at);
    // A loop is interrupted at any instruction, and an exit leaves no stack.
    const bool by_cause = number != 0 && (end.how == child_end::way::hung || found.stack.empty());
    add(found, finding_fingerprint(found.detail, by_cause ? failed_call() : found.stack, notes_.boundary), number);
  }

  /// Says what the reference and the latest run did where they part.
  void add_departure() {
    call_stack expected = call_at(notes_.expected_site), actual = call_at(notes_.actual_site);
    name_stacks({&expected, &actual}, state_.options.symbolizer, state_.options.symbolizer_timeout, gathered_.notes);
    std::string one = what_a_run_did(notes_.expected_site, expected),
                other = what_a_run_did(notes_.actual_site, actual);
    for (std::size_t at = 0; one == other && at < expected.size() && at < actual.size(); ++at) {
      if (phrase::same_position(expected[at], actual[at])) continue;
      append(one, {" by way of ", phrase::site(expected[at])});
      append(other, {" by way of ", phrase::site(actual[at])});
    }
    add_gap(join({"the body is not repeatable: at acquisition ", decimal(notes_.departure), ", one run ", one,
                  " and a later one ", other,
                  ", so some error paths may have been missed, and a replay may fail another call"}));
  }

  void add_gap(std::string_view gap) { add_once(gathered_.gaps, gap); }
  void add_error(std::string_view error) { add_once(gathered_.errors, error); }
  void add_note(std::string_view note) { add_once(gathered_.notes, note); }

  void move_to(report& result) {
    for (std::size_t at = 0; at < gathered_.findings.size(); ++at) {
      finding& found = gathered_.findings[at];
      repeats& more = repeats_[at];
      if (found.fails && found.replay == 0) {
        found.reason = "this happens even when no acquisition is failed";
      } else if (found.fails && more.count != 0) {
        found.reason = join({"also in ", phrase::counted(more.count, "other run"), other_causes(more)});
      }
      if (found.problem != problem::leak) continue;
      if (found.fails) add_to(gathered_.lost, found.size);
      if (found.state == leak_state::possibly_lost) add_to(gathered_.possibly_lost, found.size);
      add_to(gathered_.indirectly_lost, held_by(found));
    }
    gathered_.check = result.check;
    result = std::move(gathered_);
  }

 private:
  struct repeats {
    std::uint64_t latest, count;
    std::vector<std::uint64_t> numbers;
    std::vector<call_stack> failed_calls;
  };

  /// Two early returns may leak one resource, so each line of the user's at which a call failed is named once.
  std::string other_causes(repeats& more) {
    constexpr unsigned most_listed = 8;
    std::vector<call_stack*> stacks;
    for (call_stack& each : more.failed_calls) stacks.push_back(&each);
    name_stacks(stacks, state_.options.symbolizer, state_.options.symbolizer_timeout, gathered_.notes);
    std::string text;
    unsigned listed = 0;
    for (std::size_t at = 0; at < stacks.size(); ++at) {
      const call_stack& stack = *stacks[at];
      if (stack.empty()) continue;
      const std::string place = " in " + phrase::site(stack[lead_of(stack, {{}, state_.options.third_party})]);
      if (contains(text, place)) continue;
      if (listed++ == most_listed) return text + ", ...";
      append(text, {text.empty() ? ", such as " : ", ", decimal(more.numbers[at]), place});
    }
    return text;
  }

  void add(finding& found, std::uint64_t key, std::uint64_t number) {
    constexpr std::uint64_t most_kept = 1000;
    const std::size_t place = places_.number(key);
    if (place < repeats_.size()) {
      repeats& more = repeats_[place];
      if (more.latest == number) return merge_into(gathered_.findings[place], found, number);
      more.latest = number;
      if (++more.count > most_kept || !found.fails || number == 0) return;
      more.numbers.push_back(number);
      more.failed_calls.push_back(failed_call());
      return;
    }
    found.replay = number;
    // Misuse has a second stack of its own.
    if (number != 0 && found.other_stack.empty()) {
      found.other_role = "failed call";
      found.other_stack = failed_call();
    }
    gathered_.findings.push_back(std::move(found));
    repeats_.push_back({number, 0, {}, {}});
  }

  /// One run may have two findings for a site, when only some of its blocks are in a cycle.
  static void merge_into(finding& kept, finding& twin, std::uint64_t number) {
    if (kept.replay != number || kept.cycle == twin.cycle) return;
    add_to(kept.size, twin.size);
    if (kept.vtable != twin.vtable) kept.vtable = 0;
    for (finding& each : twin.held) kept.held.push_back(std::move(each));
  }

  std::string what_a_run_did(std::uint32_t site, const call_stack& stack) const {
    if (stack.empty()) return site == 0 ? "had ended" : "made a call with no recorded stack";
    const std::size_t lead = lead_of(stack, {{}, state_.options.third_party});
    return join({lead == 0 ? "acquired" : "called ", phrase::callee(stack, lead), " in ", phrase::site(stack[lead])});
  }

  call_stack call_at(std::uint32_t site) const {
    const noted_call* entry = site != 0 ? notes_.entry_for(site) : nullptr;
    return entry != nullptr && entry->site == site ? stack_at(*entry) : call_stack();
  }

  call_stack failed_call() const { return stack_at(notes_.failed_call); }

  call_stack stack_at(const noted_call& call) const {
    return stack_at(std::string(call.symbol, strnlen(call.symbol, sizeof call.symbol)).c_str(), call.from);
  }

  /// A child has this process's modules at the same addresses.
  call_stack stack_at(const char* label, const last_position& position) const {
    const std::size_t depth = std::min(position.size, std::size(position.calls));
    stack_store& stacks = state_.stacks;
    thread_state* const own = this_thread_state();
    if (own == nullptr) return {};
    const section inside(*own);  // No collection comes between adding the stack and reading it.
    return unnamed_stack(stack_of(stacks, stacks.label(label), position.calls, depth));
  }

  registry& state_;
  run_notes& notes_;
  report gathered_;
  key_index places_;
  std::vector<repeats> repeats_;  // In the order of the findings.
};

TENURE_DETAIL_CLOSE
