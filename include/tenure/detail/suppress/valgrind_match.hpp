// Matches the lines of a Valgrind entry against a stack, which Valgrind would have seen a little differently.
#pragma once

#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/cache.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <tenure/detail/symbols/spelling.hpp>

TENURE_DETAIL_OPEN(detail)

namespace matching {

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

/// Valgrind knows a module by its path without symbolic links.
inline bool valgrind_module(std::string_view pattern, const std::string& path) noexcept {
  const named_module* known = named_modules.first();
  while (known != nullptr && known->path != path) known = known->next;
  return glob(pattern, path) || (known != nullptr && glob(pattern, known->real_path));
}

inline bool valgrind_frame(std::string_view line, const frame& call) {
  // Valgrind's allocators live in a library and a source file of its own.
  const bool allocator = is_intercepted_call(call);
  if (consume(line, "obj:")) return valgrind_module(line, call.module) || (allocator && contains(line, "vgpreload_"));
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

inline bool in_loader(const frame& call) noexcept {
  return starts_with_one_of(base_name(call.module), "ld-linux ld-2. ld64.so");
}

inline bool in_c_library(const frame& call) noexcept {
  return is_intercepted_call(call) || in_loader(call) ||
         starts_with_one_of(base_name(call.module), "libc.so libc-2. libpthread libdl.so libdl-2.");
}

/// One spelling for the aliases, versions and parts of a glibc function. Valgrind refuses clone3, so glibc falls back.
inline std::string_view glibc_name(std::string_view name) noexcept {
  consume(name, "__GI_");
  consume(name, "__");
  name = name.substr(0, name.find_first_of("@."));
  if (ends_with(name, "_2")) name.remove_suffix(2);  // As _FORTIFY_SOURCE calls open.
  if (ends_with(name, "64")) name.remove_suffix(2);
  return name == "clone3" ? "clone" : name;
}

/// The program's frames must match line for line. The C library's depend on its build and on who has its debug symbols,
/// so there a line may stand for a frame with no name, or for none, as long as the lines around it bear that out.
class valgrind_entry {
 public:
  valgrind_entry(const std::vector<std::string>& lines, const finding& found, bool is_literal) noexcept
      : lines_(lines), stack_(found.stack), resource_(found.resource), is_literal_(is_literal) {}

  /// The lines match the innermost frames, with "..." for any number of them.
  bool matches_from(std::size_t first_line, std::size_t first_frame) const {
    std::string reach(stack_.size() + 1, no);  // For each frame, whether the lines so far can end before it.
    reach[first_frame] = yes;
    for (std::size_t line = first_line; line < lines_.size(); ++line) {
      if (lines_[line][0] != '.') {
        if (!advance(line, reach)) return false;
      } else if (const std::size_t from = reach.find(yes); from != not_found) {
        reach.assign(from, no).resize(stack_.size() + 1, yes);
      } else {
        return false;
      }
    }
    return reach.find(yes) != not_found;
  }

  /// tenure's stack begins at fopen or accept, and Valgrind's at the malloc or system call inside it. Returns how many
  /// lines lead up to and include that call, or 0.
  std::size_t lines_inside_the_call() const noexcept {
    if (resource_ == resource_class::heap || stack_.empty() || !is_intercepted_call(stack_[0])) return 0;
    const std::string_view call = glibc_name(stack_[0].symbol);
    const bool allocates = resource_ == resource_class::stream || resource_ == resource_class::thread;
    for (std::size_t line = 1; line < lines_.size(); ++line) {
      const std::string_view name = glibc_name(function_in(line));
      // These three are entered by a jump, which leaves no frame for the call itself.
      const bool is_body = (name == "fopen_internal" && call == "fopen") ||
                           (name == "opendir_tail" && call == "opendir") ||
                           (name == "gen_tempname" && starts_with_one_of(call, "mkstemp mkostemp"));
      if (name != call && !is_body) continue;
      // Without a caller, the usual entry for glibc's cache of stacks would hide every thread.
      if (allocates) return line + 1 < lines_.size() && is_exact(line + 1) ? line + 1 : 0;
      // After anything but __syscall_cancel or a _nocancel wrapper, a name such as open is a method of the program's.
      if (is_body || call == "openpty" || contains(function_in(line - 1), "cancel")) return line + 1;
    }
    return 0;
  }

 private:
  // Ordered. What is `perhaps` counts only once a later line names a frame exactly.
  TENURE_DETAIL_PER_MODULE static constexpr char no = 0, perhaps = 1, yes = 2;

  struct step {
    char stays, moves;  // The line stands for no frame; for this one.
  };

  std::string_view function_in(std::size_t line) const noexcept {
    std::string_view name = lines_[line];
    return consume(name, "fun:") ? name : std::string_view();
  }

  bool is_exact(std::size_t line) const noexcept { return lines_[line][0] != '.' && !contains(lines_[line], "*"); }

  /// False if the line fits nowhere.
  bool advance(std::size_t line, std::string& reach) const {
    char moved = no, passed = no;
    for (std::size_t at = 0; at < stack_.size(); ++at) {
      const char before = std::max(reach[at], passed);
      const step next = before == no ? step{no, no} : step_at(line, at, before);
      reach[at] = std::max(moved, next.stays);
      moved = next.moves;
      passed = before != no && may_go_unseen(at) ? before : no;
    }
    // Past the loader's entry point, Valgrind takes the program's arguments for return addresses.
    const bool is_past_the_end = lines_[line] == "obj:*" && !stack_.empty() && in_loader(stack_.back());
    reach.back() = std::max(moved, is_past_the_end ? reach.back() : no);
    return reach.find_first_not_of(no) != not_found;
  }

  step step_at(std::size_t line, std::size_t at, char before) const {
    const frame& call = stack_[at];
    const std::string_view name = function_in(line);
    const char confirmed = is_exact(line) ? yes : before;
    step next{no, valgrind_frame(lines_[line], call) ? confirmed : no};
    if (is_literal_ || name.empty()) return next;
    if (is_also_known_as(at, name)) next.moves = confirmed;
    if (at == 0) return next;
    if (glibc_name(name) == "call_init" && runs_initialisers(at)) next.stays = yes;
    if (!in_c_library(call) || line == 0 || !is_exact(line - 1) || !is_exact(line) || starts_with(name, "_Z"))
      return next;

    // Any other name may be the program's, unless the C library is on both sides of it.
    const bool is_internal = starts_with_one_of(name, "__ _dl _IO_ _nl_ _nss_ call_init msort_with_tmp");
    const bool follows_library = in_c_library(stack_[at - 1]);
    if (is_internal || follows_library || name == "UnknownInlinedFun") next.stays = std::max(next.stays, perhaps);
    const bool is_enclosed = follows_library && at + 1 < stack_.size() && in_c_library(stack_[at + 1]);
    if (call.symbol.empty() && name_by_place(at).empty() && (is_internal || is_enclosed)) {
      next.moves = std::max(next.moves, follows_the_program(at) ? before : perhaps);
    }
    return next;
  }

  bool is_also_known_as(std::size_t at, std::string_view name) const {
    const frame& call = stack_[at];
    if (call.inlined && call.symbol.empty()) {
      // A function that was inlined into itself has its name only once.
      const frame& outer = inlined_into(at);
      return name == outer.symbol || name.substr(0, name.find('<')) == unqualified_name(outer.function);
    }
    if (at == 0) return is_intercepted_call(call) && glibc_name(name) == glibc_name(call.symbol);
    if (name == "(below main)") {
      return name_by_place(at) == "libc_start_call_main" || stack_[at - 1].symbol == "__libc_start_main";
    }
    if (!in_c_library(call)) return false;
    name = glibc_name(name);
    if (!call.symbol.empty()) return name == glibc_name(call.symbol);
    return (!name.empty() && name == name_by_place(at)) ||
           (is_one_of(name, "call_init _dl_init") && runs_initialisers(at));
  }

  /// What the C library's outermost frames must be called, if they have no symbols.
  std::string_view name_by_place(std::size_t at) const noexcept {
    const auto is_unnamed = [](const frame& call) {
      return call.symbol.empty() && call.start_up && in_c_library(call) && !in_loader(call);
    };
    const std::size_t size = stack_.size();
    if (!is_unnamed(stack_[at])) return {};
    if (at + 1 < size && stack_[at + 1].symbol == "__libc_start_main") return "libc_start_call_main";
    if (at + 2 < size || !is_unnamed(stack_[size - 2]) || !is_unnamed(stack_[size - 1])) return {};
    return at + 2 == size ? "start_thread" : "clone";
  }

  /// Whether call_init is this frame or was inlined into it.
  bool runs_initialisers(std::size_t at) const noexcept {
    const frame &call = stack_[at], &callee = stack_[at - 1];
    if (!in_c_library(call)) return false;
    if (call.symbol == "__libc_start_main") {
      return !in_c_library(callee) && !callee.symbol.empty() && callee.symbol != "main";
    }
    if (!call.symbol.empty()) return is_one_of(glibc_name(call.symbol), "call_init _dl_init");
    if (!in_loader(call) || at < 2 || (in_c_library(callee) && in_c_library(stack_[at - 2]))) return false;
    // The loader's only other calls into a program are to its finalisers.
    while (at < stack_.size() && !is_one_of(stack_[at].symbol, "exit dlclose")) ++at;
    return at == stack_.size();
  }

  bool follows_the_program(std::size_t at) const noexcept {
    while (at > 0 && in_c_library(stack_[at - 1])) --at;
    return at > 0;
  }

  const frame& inlined_into(std::size_t at) const noexcept {
    while (stack_[at].inlined && at + 1 < stack_.size()) ++at;
    return stack_[at];
  }

  /// Valgrind may lack the C library's debug symbols, and does not read what was inlined into a lambda.
  bool may_go_unseen(std::size_t at) const noexcept {
    return !is_literal_ && stack_[at].inlined &&
           (in_c_library(stack_[at]) || starts_with(inlined_into(at).symbol, "_ZZ"));
  }

  const std::vector<std::string>& lines_;
  const call_stack& stack_;
  const resource_class resource_;
  const bool is_literal_;
};

}  // namespace matching
TENURE_DETAIL_CLOSE
