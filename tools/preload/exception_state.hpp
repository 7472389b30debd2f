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
}

}  // namespace tenure::tool
