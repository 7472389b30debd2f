// Makes the subject a program that uses tenure's wrappers, and leaks one if LEAK_WRAPPER is set.
#include <cstdlib>
#include <tenure/kinds/memory.hpp>

__attribute__((constructor)) static void use_wrapper() {
  auto* const wrapper = new tenure::handle<tenure::kinds::memory<>>(std::malloc(8));
  if (std::getenv("LEAK_WRAPPER") == nullptr) delete wrapper;
}
