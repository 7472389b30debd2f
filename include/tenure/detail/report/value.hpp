// The result of every check, as a plain value. Users include <tenure/report.hpp>.
#pragma once

#include <tenure/detail/registry/resource_class.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

enum class verdict : std::uint8_t {
  clean,        ///< The whole check was made and nothing fails.
  failed,       ///< A finding fails, or `errors` is not empty.
  incomplete,   ///< Nothing fails, but part of the check could not be made: see `gaps`.
  not_checked,  ///< Tracking is off.
};

/// What is wrong.
enum class problem : std::uint8_t {
  leak,    ///< Still live; `state` says how.
  misuse,  ///< A call that broke a rule; `detail` says which, and `other_stack` is the earlier call.
  growth,  ///< Rises with every cycle.
  setup,   ///< Rose at first and then levelled off. Never fails.
  budget,  ///< A site in a scope that went over its budget.
  crash,   ///< An isolated run of fail_each died or hung; `detail` says how.
};

enum class leak_state : std::uint8_t {
  lost,             ///< Nothing reachable points at it; or it was never released, closed or joined.
  indirectly_lost,  ///< Only something lost holds it.
  possibly_lost,    ///< Only an interior pointer leads to it.
  reachable,        ///< Still in use, as far as this check can tell.
};

/// A number of resources and their size.
struct amount {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

/// One step on the way from a root to a live block.
struct chain_link {
  std::string what;  ///< "global cursors", "stack of thread 4711", "block of 48 bytes".
  call_stack stack;  ///< Where that block was acquired; empty for a root.
};

/// All resources of one kind that were acquired by one stack and share one fate.
struct finding {
  std::string id;  ///< Stays the same across rebuilds, moved lines and address randomisation.
  tenure::problem problem = tenure::problem::leak;
  resource_class resource = resource_class::heap;
  leak_state state = leak_state::lost;
  bool fails = false;      ///< False if it is only listed.
  std::string name;        ///< The wrapper's kind, or "block", "mapping", "descriptor", "FILE", "thread", "timer".
  std::string detail;      ///< "/etc/hosts", "ended without being joined", "adopted twice".
  std::string reason;      ///< Why it is only listed, or why the baseline does not cover it.
  amount size;             ///< Without what it holds. For growth, the rise over the measured cycles.
  call_stack stack;        ///< For a raw resource, the first frame is the call that made it, such as malloc.
  std::size_t lead = 0;    ///< The index in `stack` of the user's own frame.
  std::string other_role;  ///< What `other_stack` did: "first adopted", "failed call".
  call_stack other_stack;
  std::vector<finding> held;      ///< What only this holds, by site, largest first. These have no `held` of their own.
  bool cycle = false;             ///< On a finding and on each entry of `held` that are members of one lost cycle.
  std::vector<chain_link> chain;  ///< What keeps it alive, root first.
  std::vector<amount> series;     ///< Growth: what was live after each cycle, evenly thinned to at most 64 points.
  double count_per_cycle = 0;     ///< Growth.
  double bytes_per_cycle = 0;     ///< Growth.
  std::uint64_t replay = 0;       ///< fail_each: the number of the failed acquisition, counted from 1.
  std::string rule;               ///< Under print_rules=1, a suppression for it, in each format that has a narrow one.
  bool repeats = false;  ///< For a leak: more than one call has left one, here or by another path to the same line.
  std::string type;      ///< What each block is, if that is known: "Customer", "string".
  std::string text;      ///< The start of the text in one of the blocks. Only under show_text=1.
  std::string callee;    ///< What the user's frame called, if a tail call has left that function out of `stack`.
  /// From `tenure run --explain`: sentences, the weightiest first. The stack of one starts at the line that it blames.
  std::vector<chain_link> explanation;
  std::uint64_t cycles = 0;   ///< Growth: how many cycles `series` spans.
  std::uintptr_t vtable = 0;  ///< The check's own note of what every block begins with. 0 in a finished report.
};

/// What one suppression rule, or the baseline, took out of a report.
struct suppression_use {
  std::string rule;
  amount matched;
  std::string source;  ///< FILE:LINE of the rule.
};

/// What is lost, by the module that called the allocator.
struct library_total {
  std::string module;
  amount lost;
};

struct report {
  /// "exit", "scope", "growth", "fail_each", "budget", "snapshot", "difference" or "why_alive"; empty if none was made.
  std::string check;
  std::uint64_t process = 0;
  std::string program;
  std::vector<finding> findings;    ///< Failing ones first, then those that repeat, then largest first.
  std::vector<std::string> gaps;    ///< Each part of the check that could not be made.
  std::vector<std::string> errors;  ///< Bad input, such as a malformed suppression file. Fails the check.
  std::vector<std::string> notes;   ///< Context that does not change the verdict.
  amount lost, indirectly_lost, possibly_lost, reachable, suppressed;
  std::vector<library_total> libraries;
  std::vector<suppression_use> suppressions;
  std::uint64_t cycles = 0;                     ///< The cycles or runs that the verdict rests on.
  std::uint64_t rss_before = 0, rss_after = 0;  ///< Context only, in bytes; 0 if not measured.

  [[nodiscard]] tenure::verdict verdict() const noexcept {
    if (check.empty()) return tenure::verdict::not_checked;
    for (const finding& each : findings) {
      if (each.fails) return tenure::verdict::failed;
    }
    if (!errors.empty()) return tenure::verdict::failed;
    return gaps.empty() ? tenure::verdict::clean : tenure::verdict::incomplete;
  }

  /// True only if the whole check was made and nothing fails.
  [[nodiscard]] bool clean() const noexcept { return verdict() == tenure::verdict::clean; }
};

TENURE_DETAIL_END_NAMESPACE
