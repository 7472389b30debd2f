// One suppression rule, and what it matches. Each format follows its own tool.
#pragma once

#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <tenure/detail/symbols/spelling.hpp>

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

/// Valgrind's patterns: the whole text, with '*' and '?'. Only the last '*' is ever retried, so time is quadratic.
inline bool glob(std::string_view pattern, std::string_view text) noexcept {
  if (text.empty()) text = "???";
  std::size_t at = 0, star = not_found, star_text = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = ++at;
      star_text = i;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == text[i])) {
      ++at;
      ++i;
    } else if (star != not_found) {
      at = star;
      i = ++star_text;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == not_found;
}

inline bool valgrind_frame(std::string_view line, const frame& call) {
  // Valgrind's allocators live in a library and a source file of its own.
  const bool allocator = is_intercepted_call(call);
  if (consume(line, "obj:")) return glob(line, call.module) || (allocator && contains(line, "vgpreload_"));
  if (consume(line, "src:")) {
    if (allocator && starts_with(line, "vg_replace_malloc.c")) return true;
    std::uint64_t number = 0;
    const std::size_t colon = line.rfind(':');
    if (colon == not_found || !read_number(line.substr(colon + 1), number)) return glob(line, base_name(call.file));
    return number == call.line && glob(line.substr(0, colon), base_name(call.file));
  }
  consume(line, "fun:");
  if (line == "(below main)" && starts_with_one_of(call.symbol, "__libc_start_ _start")) return true;
  if (glob(line.substr(0, line.find('@')), call.symbol)) return true;
  // Valgrind shows realloc of a null pointer as malloc, and every aligned allocator as memalign.
  if (allocator && line == "malloc") return starts_with(call.symbol, "realloc");
  if (allocator && line == "realloc") return call.symbol == "reallocarray";
  if (allocator && line == "memalign") return is_one_of(call.symbol, "aligned_alloc posix_memalign valloc");
  if (!call.inlined) return false;
  // Valgrind knows an inlined function only by its plain name, and often not at all.
  return line == "UnknownInlinedFun" || glob(line.substr(0, line.find('<')), unqualified_name(call.function));
}

/// The lines match the innermost frames, with "..." for any number of them.
inline bool valgrind_stack(const std::vector<std::string>& lines, const call_stack& stack) {
  std::size_t gap = not_found, gap_frame = 0;
  for (std::size_t at = 0, i = 0; at < lines.size();) {
    if (lines[at][0] == '.') {
      gap = ++at;
      gap_frame = i;
    } else if (i < stack.size() && valgrind_frame(lines[at], stack[i])) {
      ++at;
      ++i;
    } else if (gap != not_found && i < stack.size()) {
      at = gap;
      i = ++gap_frame;
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace matching

/// Whether something was kept that should not have been. A rule for leaks hides nothing else.
inline bool is_about_keeping(const finding& found) noexcept {
  return found.problem != problem::misuse && found.problem != problem::crash;
}

inline bool matches(const suppression_rule& rule, const finding& found) {
  if (rule.for_misuse ? found.problem != problem::misuse : !is_about_keeping(found)) return false;
  if (rule.frames.empty()) return matching::lsan_stack(std::string_view(rule.name).substr(5), found.stack);
  const bool is_open_file = found.resource == resource_class::descriptor || found.resource == resource_class::stream;
  return (is_open_file || !rule.only_open_files) && (rule.states >> static_cast<unsigned>(found.state) & 1U) != 0 &&
         matching::valgrind_stack(rule.frames, found.stack);
}

TENURE_DETAIL_CLOSE
