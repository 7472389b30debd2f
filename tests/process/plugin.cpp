// A library that knows nothing of tenure. It is built twice, alike but for a name and the size of a frame.
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdlib>

static thread_local void* volatile per_thread;

// It waits, under the loader's lock, for a thread that makes a hooked call.
__attribute__((constructor)) static void start() {
  pthread_t thread{};
  const auto body = [](void*) -> void* { return close(eventfd(0, 0)), nullptr; };
  if (std::getenv("PLUGIN_STARTS_THREAD") != nullptr && pthread_create(&thread, nullptr, body, nullptr) == 0)
    pthread_join(thread, nullptr);
}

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
