// The environment. None of it allocates, so the first malloc may call it.
#pragma once

#include <cstdlib>
#include <tenure/detail/base/strings.hpp>

#include <unistd.h>

#ifdef __linux__
#include <sys/auxv.h>
#endif
#ifdef __GLIBC__
extern "C" void* __libc_stack_end;
#endif

TENURE_DETAIL_OPEN(detail)

namespace host {

/// Null if it is not set, and always in a set-user-id program.
inline const char* variable(const char* name) noexcept {
#ifdef __linux__
  if (getauxval(AT_SECURE) != 0) return nullptr;
#elif !defined(_WIN32)
  if (issetugid() != 0) return nullptr;
#endif
#ifdef __GLIBC__
  if (environ == nullptr) {
    // Before libc has started, the environment is only on the first stack, after argc and argv.
    const auto* count = static_cast<const long*>(__libc_stack_end);
    for (char* const* entry = static_cast<char* const*>(__libc_stack_end) + *count + 2; *entry != nullptr; ++entry) {
      std::string_view rest = *entry;
      if (consume(rest, name) && consume(rest, "=")) return rest.data();
    }
    return nullptr;
  }
#endif
  return std::getenv(name);
}

}  // namespace host

inline bool valgrind_is_present() noexcept {
  const char* preloaded = host::variable("LD_PRELOAD");
  return preloaded != nullptr && contains(preloaded, "/vgpreload_");
}

TENURE_DETAIL_CLOSE
