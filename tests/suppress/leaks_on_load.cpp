// A library that leaks while it is loaded. PLACE names the function, which differs between its two builds.
#include <cstdlib>

static void* volatile escape;

extern "C" __attribute__((constructor)) void PLACE() {
  escape = std::malloc(20);
  if (std::getenv("FIXED") != nullptr) std::free(escape);
  escape = nullptr;
}
