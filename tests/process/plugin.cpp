// A library that knows nothing of tenure. It is built twice, alike but for a name and the size of a frame.
#include <cstdlib>

static thread_local void* volatile per_thread;

extern "C" {

__attribute__((noinline)) void* ALLOCATE(std::size_t size) {
  volatile char frame[FRAME];
  frame[0] = 1;
  void* block = std::malloc(size);
  frame[1] = frame[0];
  return block;
}

void* plugin_allocate(std::size_t size) {
  void* volatile block = ALLOCATE(size);
  return block;
}

void plugin_store(void* block) { per_thread = block; }
}
