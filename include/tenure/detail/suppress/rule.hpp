// One suppression rule, and what it matches. Each format follows its own tool.
#pragma once

#include <tenure/detail/report/value.hpp>
#include <tenure/detail/suppress/valgrind_match.hpp>

TENURE_DETAIL_OPEN(detail)

struct suppression_rule {
  std::string name;                 // "leak:PATTERN", or the name of a Valgrind entry.
  std::string source;               // FILE:LINE
  std::vector<std::string> frames;  // Valgrind's frame lines. Empty for a LeakSanitizer rule.
  unsigned states = ~0U;            // A bit for each leak_state.
  bool for_misuse = false;          // And not for leaks.
  bool only_open_files = false;
  mutable bool ever_used = false;  // Atomic.
};

namespace matching {

/// LeakSanitizer's patterns: substrings joined by '*', each taken at its first occurrence, with '^' and '$' as anchors.
inline bool lsan_pattern(std::string_view pattern, std::string_view text) noexcept {
  if (text.empty()) return false;
  bool at_start = consume(pattern, "^");
  const bool at_end = contains(pattern, "$") && !ends_with(pattern.substr(0, pattern.find('$')), "*");
  for (pattern = pattern.substr(0, pattern.find('$')); !pattern.empty(); at_start = false) {
    const std::string_view piece = take_until(pattern, '*');
    const std::size_t found = text.find(piece);
    if (found == not_found || (at_start && found != 0)) return false;
    text.remove_prefix(found + piece.size());
  }
  return !at_end || text.empty();
}

inline bool lsan_stack(std::string_view pattern, const call_stack& stack) noexcept {
  for (const frame& call : stack) {
    const bool lacks_module = call.module.empty() && call.address != 0;
    if (lsan_pattern(pattern, lacks_module ? std::string_view("<unknown module>") : call.module) ||
        lsan_pattern(pattern, call.function) || lsan_pattern(pattern, call.file)) {
      return true;
    }
  }
  return false;
}

}  // namespace matching

/// Whether something was kept that should not have been. A rule for leaks hides nothing else.
inline bool is_about_keeping(const finding& found) noexcept {
  return found.problem != problem::misuse && found.problem != problem::crash;
}

inline bool matches(const suppression_rule& rule, const finding& found) {
  if (rule.for_misuse ? found.problem != problem::misuse : !is_about_keeping(found)) return false;
  if (rule.states == 0) return false;
  if (rule.frames.empty()) return matching::lsan_stack(std::string_view(rule.name).substr(5), found.stack);
  const bool is_open_file = found.resource == resource_class::descriptor || found.resource == resource_class::stream;
  if (rule.only_open_files && !is_open_file) return false;
  // What print_rules=1 wrote has tenure's own frames, and is promised to hide no other finding.
  const bool is_literal = starts_with(rule.name, "tenure-");
  const matching::valgrind_entry entry(rule.frames, found, is_literal);
  unsigned states = 1U << static_cast<unsigned>(found.state);
  // Rules that 0.1.0 offered for a running thread say "definite".
  if (found.resource == resource_class::thread) states |= 1U << static_cast<unsigned>(leak_state::lost);
  if ((rule.states & states) != 0 && entry.matches_from(0, 0)) return true;
  // The state is that of the C library's block, which says nothing of the stream or thread that it serves.
  const std::size_t inside = is_literal ? 0 : entry.lines_inside_the_call();
  return inside != 0 && entry.matches_from(inside, 1);
}

TENURE_DETAIL_CLOSE
