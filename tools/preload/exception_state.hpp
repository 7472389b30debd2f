// Has the library's private libstdc++ keep its count of exceptions where the program's does. Otherwise, once a nothrow
// operator new had caught the program's bad_alloc, std::uncaught_exceptions() would never return to 0.
#pragma once

#include <tenure/process.hpp>

namespace tenure::tool {

inline void* (*programs_exception_state)() = nullptr;

__attribute__((constructor(101))) static void find_exception_state() {
  const detail::errno_keeper keep_errno;
  const detail::internal_scope internal;
  programs_exception_state = reinterpret_cast<void* (*)()>(dlvsym(RTLD_DEFAULT, "__cxa_get_globals", "CXXABI_1.3"));
  dlerror();
}

// The linker's --wrap sends the private copy's calls here.
extern "C" {
void* __real___cxa_get_globals();

__attribute__((visibility("hidden"))) void* __wrap___cxa_get_globals() {
  return programs_exception_state != nullptr ? programs_exception_state() : __real___cxa_get_globals();
}
__attribute__((visibility("hidden"))) void* __wrap___cxa_get_globals_fast() { return __wrap___cxa_get_globals(); }

// Its reserve for exceptions is not the program's memory.
void* __real_malloc(std::size_t size);
__attribute__((visibility("hidden"), section("tenure_hooks"))) void* __wrap_malloc(std::size_t size) {
  const detail::internal_scope internal;
  return __real_malloc(size);
}
}

}  // namespace tenure::tool
