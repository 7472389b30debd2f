// The suppressions that print_rules=1 and the page offer: for each finding, those that hide the least besides it.
#pragma once

#include <tenure/detail/report/identity.hpp>
#include <tenure/detail/suppress/stack_groups.hpp>

TENURE_DETAIL_OPEN(detail)

class rule_writer {
 public:
  /// `findings` must stay in place. With `offers_wide`, a LeakSanitizer line that hides too much follows its comment.
  rule_writer(const std::vector<finding>& findings, bool offers_wide)
      : findings_(findings), groups_(findings), offers_wide_(offers_wide) {
    for (std::size_t at = 0; at < findings.size(); ++at) {
      if (!is_about_keeping(findings[at])) continue;
      note_functions(findings[at], at);
      for (const finding& each : findings[at].held) note_functions(each, at);
    }
  }

  /// A LeakSanitizer line, or a comment on why there is none, and a Valgrind entry. Empty if no rule can match.
  std::string rules_for(std::size_t at) {
    const finding& found = findings_[at];
    if (found.lead >= found.stack.size() || found.problem == problem::crash) return {};
    const bool is_misuse = found.problem == problem::misuse;
    const frame* const own = is_misuse ? nullptr : own_function(found);
    // A gap could swallow what tells two stacks apart, unless the function after it does so alone.
    const bool with_gaps = own == &found.stack[found.lead];
    entry best = entry_for(found, with_gaps, false, false);
    // Lines move and states vary from run to run, so they are named only where that helps.
    const auto consider = [&](bool with_state, bool with_lines) {
      if (best.hides == 1) return;
      entry other = entry_for(found, with_gaps, with_state, with_lines);
      if (other.hides < best.hides) best = std::move(other);
    };
    consider(false, true);
    consider(true, true);
    std::string out = own != nullptr ? lsan_rule(own->function)
                      : is_misuse    ? "# LeakSanitizer has no rule for misuse"
                                     : "# A LeakSanitizer rule would hide other leaks too";
    if (own == nullptr && best.hides > 1) {
      append(out, {"; no entry can tell this from ", decimal(best.hides - 1), " more in this report"});
    }
    if (own == nullptr && !is_misuse && offers_wide_) append(out, {"\n", wide_lsan_rule(found)});
    append(out, {"\n{\n   tenure-", found.id, "\n   Memcheck:", is_misuse ? "Free\n" : "Leak\n", best.lines, "}\n"});
    return out;
  }

 private:
  struct entry {
    std::string lines;
    std::uint64_t hides;  // Findings, with its own.
  };

  static constexpr std::uint64_t several = ~std::uint64_t{0};

  /// What a pattern cannot spell becomes `wildcard`.
  static std::string spelled(std::string_view text, std::string_view special, char wildcard) {
    std::string out = join({text});
    for (char& c : out) {
      if (special.find(c) != not_found || static_cast<unsigned char>(c) < ' ') c = wildcard;
    }
    if (!out.empty() && out.back() == ' ') out.back() = wildcard;
    return out;
  }

  static std::string lsan_rule(std::string_view function) {
    const std::string pattern = join({"^", spelled(function, "$", '*')});
    return join({"leak:", pattern, matching::lsan_pattern(pattern + '$', function) ? "$" : ""});
  }

  /// Names the function of the finding's site, or else its module.
  static std::string wide_lsan_rule(const finding& found) {
    const frame& caller = found.stack[site_depth(found) - 1];
    const frame& call = caller.function.empty() || is_plumbing(caller) ? found.stack[found.lead] : caller;
    if (!call.function.empty()) return lsan_rule(call.function);
    return join({"leak:", call.module.empty() ? "<unknown module>" : spelled(base_name(call.module), "^$", '*')});
  }

  /// The same for a function's overloads and instantiations, which a wildcard in its name may match.
  static std::uint64_t family_of(std::string_view function) noexcept {
    constexpr std::string_view unnamed = "(anonymous namespace)";
    std::size_t end = function.find_first_of("(<$");
    while (end != not_found && starts_with(function.substr(end), unnamed)) end = function.find_first_of("(<$", end + 1);
    return ~hash_of(function.substr(0, end));
  }

  void note_functions(const finding& found, std::uint64_t owner) {
    for (const frame& call : found.stack) {
      for (const std::uint64_t key : {hash_of(call.function), family_of(call.function)}) {
        if (owners_.add(key, owner) != owner) owners_[key] = several;
      }
    }
  }

  /// Whether all that a program, a thread, a file's initialisers or a test does lies under this frame.
  static bool is_entry_point(const call_stack& stack, std::size_t at) {
    if (at + 1 >= visible_size(stack)) return true;
    const std::string name = short_name(stack[at].function);
    return ends_with(name, "TestBody") ||
           starts_with_one_of(name,
                              "doctest:: testing:: Catch:: DOCTEST_ANON_ _DOCTEST_ANON_ C_A_T_C_H_ ____C_A_T_C_H_ "
                              "CATCH2_INTERNAL_ _GLOBAL__ __static_initialization_ __cxx_global_");
  }

  /// The innermost function, from the lead outwards in its module, that leads to no other finding; or null.
  const frame* own_function(const finding& found) const {
    for (std::size_t at = found.lead; !is_entry_point(found.stack, at); ++at) {
      const frame& call = found.stack[at];
      if (call.function.empty() || call.module != found.stack[found.lead].module) break;
      const bool has_wildcard = contains(spelled(call.function, "$", '*'), "*");
      const std::uint64_t key = has_wildcard ? family_of(call.function) : hash_of(call.function);
      if (*owners_.find(key) != several && !serves_many(call)) return &call;
    }
    return nullptr;
  }

  /// Reaches two frames past the lead, and on to the last one that sets `found` apart from another finding.
  entry entry_for(const finding& found, bool with_gaps, bool with_state, bool with_lines) {
    std::uint64_t group = stack_groups::all_like(found, with_state);
    std::string lines;
    if (with_state) {
      constexpr const char* kinds[] = {"definite", "indirect", "possible", "reachable"};
      append(lines, {"   match-leak-kinds: ", kinds[static_cast<unsigned>(found.state)], "\n"});
    }
    entry result{{}, groups_.size(group)};
    std::size_t needed = 0;
    for (std::size_t at = 0; at < found.stack.size(); ++at) {
      const frame& call = found.stack[at];
      const bool is_least = at <= found.lead || (at <= found.lead + 2 && !call.start_up);
      if (!is_least && (with_gaps || result.hides == 1)) break;
      const frame_test test = groups_.narrow(group, at, call, with_lines);
      if (with_gaps && at != found.lead && is_standard_library(call)) {
        // Which of the standard library's frames exist depends on its version and on optimisation.
        if (!ends_with(lines, "...\n")) lines += "   ...\n";
      } else {
        // Directly under malloc or memalign, these names would be read as part of Valgrind's own allocator.
        if (at == 1 && is_one_of(call.symbol, "realloc posix_memalign aligned_alloc valloc")) lines += "   ...\n";
        append(lines, {"   ", line_for(call, test), "\n"});
      }
      if (is_least || groups_.size(group) < result.hides) needed = lines.size();
      result.hides = groups_.size(group);
    }
    result.lines = lines.substr(0, needed);
    return result;
  }

  static std::string line_for(const frame& call, frame_test test) {
    const auto glob = [](std::string_view text) { return spelled(text, "*@", '?'); };
    if (test == frame_test::line) return join({"src:", glob(base_name(call.file)), ":", decimal(call.line)});
    return test == frame_test::function ? join({"fun:", glob(call.symbol)})
                                        : join({"obj:*", glob(base_name(call.module))});
  }

  const std::vector<finding>& findings_;
  stack_groups groups_;
  const bool offers_wide_;
  key_map owners_;  // For each function and family, the place of the one finding that it leads to, or `several`.
};

inline void add_ready_rules(std::vector<finding>& findings, bool offers_wide = false) {
  rule_writer writer(findings, offers_wide);
  for (std::size_t at = 0; at < findings.size(); ++at) findings[at].rule = writer.rules_for(at);
}

TENURE_DETAIL_CLOSE
