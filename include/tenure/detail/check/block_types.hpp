// Says what the blocks of a finding are. A wrong name is worse than none, so each rule wants proof.
#pragma once

#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/machine_code.hpp>
#include <tenure/detail/symbols/source_text.hpp>
#include <tenure/detail/symbols/spelling.hpp>

TENURE_DETAIL_OPEN(detail)

namespace typing {

/// The first template argument after the first `marker` in `name`.
inline std::string_view argument_after(std::string_view name, std::string_view marker) noexcept {
  const std::size_t opening = name.find('<', name.find(marker));
  if (opening == not_found) return {};
  name.remove_prefix(opening + 1);
  unsigned depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (depth == 0 && (name[at] == ',' || name[at] == '>')) return trimmed(name.substr(0, at));
    if (name[at] == '<' || name[at] == '(') ++depth;
    if (name[at] == '>' || name[at] == ')') --depth;
  }
  return {};
}

/// The T of make_shared<T>, if `type` is the block that holds it and its counts.
inline std::string_view shared_object_in(std::string_view type) noexcept {
  const std::string_view head = type.substr(0, type.find('<'));
  const bool is_shared = ends_with(head, "::_Sp_counted_ptr_inplace") || ends_with(head, "::__shared_ptr_emplace");
  return is_shared && starts_with(head, "std::") ? argument_after(type, head) : "";
}

/// By the function that called operator new. Any further out may only have run a constructor that allocates.
inline std::string_view made_by_standard_library(const call_stack& stack) {
  std::size_t at = 1;
  while (at + 1 < stack.size() && contains(stack[at].function, "::__libcpp_")) ++at;
  const frame& call = stack[at];
  if (!is_standard_library(call)) return {};
  const std::string name = unqualified_name(call.function);
  // Only the line tells make_unique's own code from a constructor that was inlined into it.
  if (starts_with(name, "make_unique") && is_one_of(base_name(call.file), "unique_ptr.h memory"))
    return argument_after(call.function, "make_unique");
  return name == "allocate" ? shared_object_in(argument_after(call.function, "allocator<")) : "";
}

struct new_expressions {
  unsigned of_class = 0, of_others = 0;
};

/// Counts each `new X` in a line of source. Placement and calls of operator new name no class.
inline new_expressions count_new(std::string_view line, std::string_view type) {
  const std::string wanted = unqualified_name(type);
  new_expressions found;
  line = line.substr(0, line.find("//"));
  for (std::size_t at = line.find("new"); at != not_found; at = line.find("new", at + 1)) {
    std::string_view rest = line.substr(at + 3);
    if (rest.empty() || is_word_character(rest[0]) || (at != 0 && is_word_character(line[at - 1]))) continue;
    rest = trimmed(rest);
    for (const char* filler : {"(std::nothrow)", "(nothrow)", "const "}) {
      if (consume(rest, filler)) rest = trimmed(rest);
    }
    std::size_t end = 0;
    for (unsigned depth = 0; end < rest.size(); ++end) {
      if (rest[end] == '<') ++depth;
      if (depth == 0 && rest[end] != ':' && !is_word_character(rest[end])) break;
      if (rest[end] == '>') --depth;
    }
    if (end != 0) ++(unqualified_name(rest.substr(0, end)) == wanted ? found.of_class : found.of_others);
  }
  return found;
}

/// A block also begins with a class's vtable if its first member, or the first object in a pool, is of that class. So
/// the source line or the size has to agree.
inline std::string_view by_vtable(const finding& found, machine_code& code, source_text& source) {
  const polymorphic_class& candidate = code.class_of(found.vtable);
  const bool fits = candidate.size != 0 && candidate.size * found.size.count == found.size.bytes;
  if (candidate.name.empty() || (candidate.size != 0 && !fits)) return {};
  if (const std::string_view shared = shared_object_in(candidate.name); !shared.empty()) return fits ? shared : "";
  if (is_standard_library(found.stack[1])) return {};
  const new_expressions written = count_new(source.line_of(found.stack[1]), candidate.name);
  const bool agrees = written.of_others == 0 ? written.of_class != 0 || fits : written.of_class != 0 && fits;
  return agrees ? std::string_view(candidate.name) : "";
}

}  // namespace typing

/// Empty if it is not known. The stack must have its names.
inline std::string type_of_blocks(const finding& found, machine_code& code, source_text& source) {
  const call_stack& stack = found.stack;
  if (found.resource != resource_class::heap || found.problem == problem::misuse || stack.size() < 2) return {};
  for (const std::size_t at : {0U, 1U}) {  // Under a sanitizer, there is no malloc below it.
    if (is_one_of(stack[at].function, "strdup strndup __strdup __strndup")) return "string";
  }
  if (!starts_with(stack[0].symbol, "_Znw")) return {};
  std::string_view type = typing::made_by_standard_library(stack);
  if (type.empty() && found.vtable != 0) type = typing::by_vtable(found, code, source);
  std::string name = with_usual_spelling(join({type}));
  replace_all(name, "(anonymous namespace)::", "");
  return name;
}

TENURE_DETAIL_CLOSE
