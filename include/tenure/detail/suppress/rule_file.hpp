// Reads LeakSanitizer's and Valgrind's suppression files. One file may hold rules of both.
#pragma once

#include <tenure/detail/suppress/input_file.hpp>
#include <tenure/detail/suppress/rule.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

using rule_list = std::vector<suppression_rule>;

class rule_reader {
 public:
  rule_reader(std::string_view text, std::string_view path) noexcept : rest_(text), path_(path) {}

  /// Returns the first error, with its place, or nothing.
  std::string read(rule_list& rules) {
    while (advance()) {
      suppression_rule rule;
      rule.source = join({path_, ":", decimal(number_)});
      const char* const fault = line_ == "{" ? read_entry(rule) : read_line(rule);
      if (fault != nullptr) {
        const std::string_view shown = line_.substr(0, 80);
        return join({path_, ":", decimal(number_), ": ", fault, shown.empty() ? "" : ", but found '", shown,
                     shown.empty() ? "" : "'"});
      }
      if (!rule.name.empty()) rules.push_back(std::move(rule));
    }
    return {};
  }

 private:
  /// Moves to the next line that is neither blank nor a comment. At the end, the line is empty.
  bool advance() noexcept {
    while (!rest_.empty()) {
      ++number_;
      line_ = trimmed(take_until(rest_, '\n'));
      consume(line_, "\xef\xbb\xbf");  // Left by joining files.
      if (!line_.empty() && line_[0] != '#') return true;
    }
    line_ = {};
    return false;
  }

  // The readers return what was expected, or null. They leave the name empty for another tool's rule.

  const char* read_line(suppression_rule& rule) const {
    std::string_view pattern = line_;
    const std::string_view type = take_until(pattern, ':');
    const char* const unknown = "expected 'leak:PATTERN', or '{' on a line of its own";
    if (type == line_ || line_.find('\0') != not_found) return unknown;
    if (is_one_of(type,
                  "race race_top mutex thread signal deadlock called_from_lib interceptor_name interceptor_via_fun "
                  "interceptor_via_lib odr_violation alloc_dealloc_mismatch alignment bool bounds enum function null "
                  "float-cast-overflow float-divide-by-zero integer-divide-by-zero nonnull-attribute object-size "
                  "pointer-overflow return returns-nonnull-attribute shift shift-base shift-exponent undefined "
                  "signed-integer-overflow unsigned-integer-overflow unreachable vla-bound vptr vptr_check") ||
        starts_with(type, "implicit-")) {
      return nullptr;
    }
    if (type != "leak") return unknown;
    if (pattern.empty() || pattern == "^") return "expected a pattern, since an empty one would hide everything";
    rule.name = line_;
    return nullptr;
  }

  const char* read_entry(suppression_rule& rule) {
    const unsigned opened = number_;
    const char* fault = read_body(rule);
    if (fault != nullptr && line_.empty()) {
      number_ = opened;
      fault = "this entry has no closing '}'";
    }
    return fault;
  }

  const char* read_body(suppression_rule& rule) {
    if (!advance() || line_ == "}" || line_ == "{") return "expected the entry's name";
    const std::string_view name = line_;
    advance();
    std::string_view kind = line_;
    std::string_view tools = take_until(kind, ':');
    if (kind.empty() || is_one_of(tools, "fun obj src match-leak-kinds")) {
      return "expected a tool and a kind such as 'Memcheck:Leak', after the entry's name";
    }
    bool memcheck = false, core = false;
    while (!tools.empty()) {
      const std::string_view tool = trimmed(take_until(tools, ','));
      memcheck = memcheck || tool == "Memcheck";
      core = core || tool == "CoreError";
    }
    kind = trimmed(kind);
    rule.for_misuse = is_one_of(kind, "Free FdBadClose");
    rule.only_open_files = core && is_one_of(kind, "FdNotClosed FdBadClose");
    if (!rule.only_open_files && !(memcheck && is_one_of(kind, "Leak Free"))) {
      const bool known = starts_with_one_of(kind,
                                            "Addr Value Cond Param CoreMem Jump Overlap Mempool User FishyValue "
                                            "ReallocZero BadAlign BadSize SizeMismatch AlignMismatch UnsafeZeroSize "
                                            "FdBadUse");
      // A newer Valgrind's, or a typo. It matches nothing, and so is listed among the unused rules.
      if (!known && (memcheck || core)) rule.name = join({name, ", of the unknown kind ", line_});
      rule.states = 0;
      return skip_entry();
    }
    rule.name = name;
    advance();
    if (std::string_view kinds = line_; consume(kinds, "match-leak-kinds:")) {
      if (!read_states(kinds, rule)) return "expected all, none, or some of definite, indirect, possible and reachable";
      advance();
    }
    return read_frames(rule);
  }

  const char* skip_entry() noexcept {
    while (advance() && line_ != "{") {
      if (line_ == "}") return nullptr;
    }
    return "expected '}'";
  }

  static bool read_states(std::string_view kinds, suppression_rule& rule) noexcept {
    kinds = trimmed(kinds);
    rule.states = kinds == "all" ? ~0U : 0;
    if (kinds == "all" || kinds == "none") return true;
    while (!kinds.empty()) {
      const std::string_view kind = trimmed(take_until(kinds, ','));
      const unsigned state = place_among(kind, "definite indirect possible reachable");  // As in leak_state.
      if (state > static_cast<unsigned>(leak_state::reachable)) return false;
      rule.states |= 1U << state;
    }
    return rule.states != 0;
  }

  const char* read_frames(suppression_rule& rule) {
    bool names_a_frame = false;
    for (; line_ != "}"; advance()) {
      const bool is_frame = starts_with_one_of(line_, "fun: obj: src:");
      if (!is_frame && line_ != "...") return "expected 'fun:', 'obj:', 'src:', '...' or '}'";
      if (is_frame && line_.size() == 4) return "expected a pattern after the colon";
      names_a_frame = names_a_frame || is_frame;
      // Some builds of Valgrind show the malloc or memalign that their other allocators call as one more frame.
      if (rule.frames.size() == 1 &&
          ((rule.frames[0] == "fun:malloc" && line_ == "fun:realloc") ||
           (rule.frames[0] == "fun:memalign" && is_one_of(line_, "fun:posix_memalign fun:aligned_alloc fun:valloc")))) {
        rule.frames.pop_back();
      }
      rule.frames.push_back(join({line_}));
    }
    return names_a_frame ? nullptr : "expected a 'fun:', 'obj:' or 'src:' line, since the entry would hide everything";
  }

  std::string_view rest_, path_, line_;
  unsigned number_ = 0;
};

/// Adds the rules in a file's `bytes`. Returns the first error, with its place, or nothing.
inline std::string parse_suppressions(std::string_view bytes, std::string_view path, rule_list& rules) {
  const std::string text = plain_text(bytes);
  return rule_reader(text, path).read(rules);
}

TENURE_DETAIL_CLOSE
