// Which frame of a finding is the user's, and what makes it the same finding in another build.
#pragma once

#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <tenure/detail/symbols/spelling.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

/// What tells the user's code from others'.
struct ownership {
  std::string_view program;
  std::string_view third_party;
};

inline bool is_plumbing(const frame& call) noexcept {
  return is_intercepted_call(call) || call.start_up || is_runtime_module(call.module) || is_standard_library(call);
}

inline bool is_users(const frame& call, const ownership& owner) noexcept {
  if (is_plumbing(call) || starts_with(call.file, "/usr/include/")) return false;
  return call.module == owner.program || !is_third_party(call.module, owner.third_party);
}

/// The innermost frame of the user's; failing that, of any library but the runtime; failing that, of the runtime.
inline std::size_t lead_of(const call_stack& stack, const ownership& owner) noexcept {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (!is_users(stack[i], owner)) continue;
    // Code without lines in a module that has them came from a static library.
    for (std::size_t j = i; j < stack.size() && stack[j].module == stack[i].module; ++j) {
      if (stack[j].line != 0 && is_users(stack[j], owner)) return j;
    }
    return i;
  }
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (!is_plumbing(stack[i])) return i;
  }
  return stack.size() > 1 && is_intercepted_call(stack[0]) ? 1 : 0;
}

/// A frame's name without anything that an unrelated edit or another compiler changes. It is unqualified because that
/// is all that g++ records of some inlined functions.
inline std::string stable_name(const frame& call, bool with_offset) {
  if (call.function.empty()) {
    const std::string_view module = base_name(call.module);
    return join({module.substr(0, module.find(".so")), with_offset ? in_base(call.offset, 16) : ""});
  }
  std::string name = unqualified_name(call.function);
  if (starts_with_one_of(name, "DOCTEST_ANON_ _DOCTEST_ANON_ C_A_T_C_H_ ____C_A_T_C_H_ CATCH2_INTERNAL_")) {
    return join({"test in ", base_name(call.file)});  // These are numbered in the order of the file.
  }
  return name;
}

/// A wrapper such as xmalloc works for every caller, and g++ calls every inlined lambda "operator()".
inline bool serves_many(const frame& call) {
  const std::string name = unqualified_name(call.function);
  return is_plumbing(call) || starts_with(call.function, "operator") || starts_with(name, "operator new") ||
         contains(name, "malloc") || ends_with(name, "alloc") || ends_with(name, "dup") || name == "allocate";
}

/// How many frames make up its site, which is the same whoever calls: up to the lead, or past it while they may be such
/// wrappers.
inline std::size_t site_depth(const finding& found) {
  std::size_t last = found.lead;
  while (last < found.lead + 3 && last + 1 < found.stack.size() &&
         (found.stack[last].function.empty() || serves_many(found.stack[last])))
    ++last;
  return found.stack.empty() ? 0 : last + 1;
}

/// As id_of, but of the site alone.
inline std::uint64_t site_id_of(const finding& found) {
  text_hash hash;
  hash.add(static_cast<std::uint64_t>(found.resource));
  hash.add(found.name);
  for (std::size_t at = found.lead, end = site_depth(found); at < end; ++at) {
    if (!is_plumbing(found.stack[at])) hash.add(stable_name(found.stack[at], false));
  }
  return hash.value();
}

inline std::uint64_t id_of(const finding& found, const ownership& owner) {
  text_hash hash;
  hash.add(static_cast<std::uint64_t>(found.problem));
  hash.add(static_cast<std::uint64_t>(found.resource));
  hash.add(found.name);
  const call_stack& stack = found.stack;
  std::size_t first = 0;
  while (first < stack.size() && !is_users(stack[first], owner)) ++first;
  const bool has_users = first < stack.size();
  if (has_users && first > 0 && stack[first - 1].module != stack[first].module) {
    // The allocator is left out, since optimisers swap malloc for calloc. A library's function is kept.
    const frame& called = stack[first - 1];
    if (!is_intercepted_call(called) && !is_standard_library(called)) hash.add(stable_name(called, false));
  }
  constexpr unsigned most_names = 8;
  unsigned names = 0;
  std::string previous;
  const frame* before = nullptr;
  for (const frame& call : stack) {
    const frame* const inner = std::exchange(before, &call);
    if (inner != nullptr && call.start_up == inner->start_up && !call.function.empty() &&
        call.function == inner->function && call.file == inner->file && call.module == inner->module)
      continue;  // Plain recursion, which is cheap to tell.
    if (has_users ? !is_users(call, owner) : is_intercepted_call(call) || call.start_up) continue;
    std::string name = stable_name(call, !has_users);
    if (name == previous) continue;  // Recursion.
    hash.add(name);
    previous.swap(name);
    if (++names == most_names) break;
  }
  return hash.value();
}

TENURE_DETAIL_CLOSE
