// Ways to leak that the optimiser cannot remove and that leave no pointer behind, and ways to read a report.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <tenure/leak_check.hpp>
#include <vector>

#define NOINLINE __attribute__((noinline))

#if !__GLIBC_PREREQ(2, 34)
inline long close_range(unsigned first, unsigned last, int flags) { return syscall(436, first, last, flags); }
#endif

template <class T>
T* escape(T* pointer) {
  __asm__ volatile("" : : "r"(pointer) : "memory");
  return pointer;
}

/// A pointer that no scan can see.
class hidden {
 public:
  hidden() = default;
  explicit hidden(void* pointer) : bits_(~reinterpret_cast<std::uintptr_t>(pointer)) {}
  template <class T = void>
  [[nodiscard]] T* get() const {
    return reinterpret_cast<T*>(~bits_);
  }

  [[nodiscard]] std::uintptr_t bits() const { return bits_; }

 private:
  volatile std::uintptr_t bits_ = ~std::uintptr_t{0};
};

template <class Body>
NOINLINE void in_own_frame(Body body) {
  body();
}

NOINLINE inline void wipe_stack() {
  volatile char dead[32768];
  for (volatile char& each : dead) each = 0;
}

/// For the body of a loop: a word left by the last round may be the address of this round's leak.
template <class Body>
void on_clean_stack(Body body) {
  wipe_stack();
  in_own_frame(body);
}

template <class Body>
NOINLINE tenure::report leaks_of(Body body) {
  const tenure::leak_check check;
  in_own_frame(body);
  return check.settle();
}

inline std::vector<tenure::finding> failures(const tenure::report& report) {
  std::vector<tenure::finding> found;
  for (const tenure::finding& each : report.findings) {
    if (each.fails) found.push_back(each);
  }
  return found;
}

inline bool passes_through(const tenure::call_stack& stack, const std::string& function) {
  for (const tenure::frame& each : stack) {
    if (each.function.find(function) != std::string::npos) return true;
  }
  return false;
}

/// Requires exactly one failing finding, and gives it the name `found`.
#define REQUIRE_ONE_FAILURE(found, ...)                                      \
  const tenure::report found##_report = (__VA_ARGS__);                       \
  INFO(tenure::to_string(found##_report));                                   \
  const std::vector<tenure::finding> found##_all = failures(found##_report); \
  REQUIRE(found##_all.size() == 1);                                          \
  const tenure::finding& found = found##_all[0]

#define CHECK_CLEAN(...)                                        \
  do {                                                          \
    const tenure::report checked = (__VA_ARGS__);               \
    CHECK_MESSAGE(checked.clean(), tenure::to_string(checked)); \
  } while (false)
