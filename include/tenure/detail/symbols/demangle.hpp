// From the linker's name of a function to the user's.
#pragma once

#include <cxxabi.h>
#include <cstdlib>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/os/spare_stack.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// libstdc++'s demangler takes some 72 bytes of stack for each character, and more as it recurses, which for a long
/// name is more than a small thread has.
inline bool has_stack_to_demangle(std::size_t length) noexcept {
  return length <= 160 || has_room(thread_stack(), 256 * length);
}

/// So that a suppression rule which has one of tenure's types in it outlasts the version.
inline std::string without_version(std::string name) {
  replace_all(name, "tenure::" TENURE_DETAIL_TEXT(TENURE_DETAIL_NAMESPACE) "::", "tenure::");
  return name;
}

/// Leaves out what an optimiser appends to its copies of a function, such as ".cold" and ".isra.0".
inline std::string demangle(std::string_view symbol) {
  std::string name = join({symbol.substr(0, symbol.find('.', 1))});
  if (!starts_with(name, "_Z") || !has_stack_to_demangle(name.size())) return name;
  int status = 0;
  if (char* plain = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, &status)) {
    name = plain;
    std::free(plain);
  }
  return without_version(name);
}

TENURE_DETAIL_CLOSE
