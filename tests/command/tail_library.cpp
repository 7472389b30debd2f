// Built with -O2, so that library_open ends in a jump and has no frame.
#include <cstdlib>

[[gnu::noinline]] static void* open_with(int flags) {
  auto* made = static_cast<int*>(std::malloc(24));
  *made = flags;
  return made;
}

static volatile int usual_flags;

extern "C" void* library_open() { return open_with(usual_flags); }

extern "C" void* library_open_plainly() {
  void* volatile made = open_with(usual_flags);
  return made;
}
