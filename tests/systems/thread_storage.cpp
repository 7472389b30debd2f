// Blocks that only a thread's control block or variables point to. Where those lie depends on glibc and the processor.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "../process/scenario.hpp"

namespace {

// Large, so that a range which is misplaced or too short misses one end.
thread_local void* volatile variables[512];

NOINLINE void hold(void (*store)(void*), bool fixed) {
  store(std::malloc(42));
  if (!fixed) store(nullptr);
}

template <int Index>
void in_variable(void* block) {
  variables[Index] = block;
}

/// The control block has the values of the first 32 keys, and points to those of the others.
template <pthread_key_t Least>
void in_key(void* block) {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    while (pthread_key_create(&made, nullptr) == 0 && made < Least) continue;
    return made;
  }();
  EXPECT(key >= Least && pthread_setspecific(key, block) == 0);
}

/// The faulty twin drops one block from each of the four places.
void hold_everywhere(bool fixed) {
  hold(in_variable<0>, fixed);
  hold(in_variable<511>, fixed);
  hold(in_key<31>, fixed);
  hold(in_key<32>, fixed);
}

void hold_and_wait(bool fixed, std::atomic<bool>& ready) {
  on_clean_stack([&] { hold_everywhere(fixed); });
  wipe_stack();
  for (ready = true;;) pause();
}

}  // namespace

SCENARIO(held_by_the_main_thread) { hold_everywhere(fixed); }

SCENARIO(held_by_a_waiting_thread) {
  static std::atomic<bool> ready{false};
  std::thread(hold_and_wait, fixed, std::ref(ready)).detach();
  while (!ready) usleep(1000);
}

SCENARIO(held_by_the_waiting_main_thread) {
  static std::atomic<bool> ready{false};
  std::thread([] {
    while (!ready) usleep(1000);
    std::exit(0);
  }).detach();
  hold_and_wait(fixed, ready);
}
