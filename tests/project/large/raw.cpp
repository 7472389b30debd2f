#include <cstdlib>

static void* volatile block;

extern "C" void work(int leaks) {
  block = std::malloc(4);
  if (leaks == 0) std::free(block);
  block = nullptr;
}
