// Scenarios with nothing wrapped, for programs that have <tenure/process.hpp>.
#include <fcntl.h>
#include <pthread.h>
#include <pwd.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

#include <clocale>
#include <cstdio>
#include <ctime>
#include <iostream>
#include <locale>
#include <map>
#include <string>

#include "scenarios.hpp"

namespace {

void lose_block() {
  void* volatile block = std::malloc(4321);
  if (!faulty()) std::free(block);
  block = nullptr;
}

// The middle of a reservation, since a pointer to the end of a neighbour would keep it.
void lose_mapping() {
  char* volatile pages = static_cast<char*>(mmap(nullptr, 3 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  munmap(pages, 1 << 16);
  munmap(pages + (2 << 16), 1 << 16);
  if (!faulty()) munmap(pages + (1 << 16), 1 << 16);
  pages = nullptr;
}

void lose_descriptor() {
  const int descriptor = open("/dev/null", O_RDONLY);
  if (!faulty()) close(descriptor);
}

void lose_thread() {
  pthread_t thread{};
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return nullptr; }, nullptr);
  if (!faulty()) pthread_join(thread, nullptr);
}

void use_lazy_statics() {
  static std::map<int, std::string> names;
  static auto* const immortal = new std::string(100, 'x');
  thread_local std::string scratch;
  names[1] = scratch = *immortal;
}

void use_runtime_caches() {
  std::printf("%f\n", 1.5);
  std::cout << 1.5 << std::endl;
  std::getchar();
  std::setlocale(LC_ALL, "C.UTF-8");
  std::locale::global(std::locale("C.UTF-8"));
  const std::time_t now = std::time(nullptr);
  std::localtime(&now);
  getpwuid(0);
  try {
    throw std::runtime_error("caught at once");
  } catch (const std::runtime_error&) {
  }
}

// Leaves libuv's thread pool and its signal pipe behind, as every correct program does.
void run_event_loop() {
  uv_loop_t loop;
  uv_work_t work;
  if (uv_loop_init(&loop) != 0) std::abort();
  uv_queue_work(
      &loop, &work, [](uv_work_t*) {}, nullptr);
  uv_run(&loop, UV_RUN_DEFAULT);
  if (uv_loop_close(&loop) != 0) std::abort();
}

void lose_event_loop(bool cut_short) {
  uv_loop_t loop;
  if (uv_loop_init(&loop) != 0) std::abort();
  if (cut_short) throw std::runtime_error("thrown on purpose");
}

void* volatile left_behind;

// The pointer is still there when the test ends, and gone before the check at exit.
void lose_block_after_the_test() {
  left_behind = std::malloc(4321);
  std::atexit([] { left_behind = nullptr; });
  throw std::runtime_error("thrown on purpose");
}

}  // namespace

void run_scenario() {
  if (chosen("block")) lose_block();
  if (chosen("mapping")) lose_mapping();
  if (chosen("descriptor")) lose_descriptor();
  if (chosen("thread")) lose_thread();
  if (chosen("lazy_statics")) use_lazy_statics();
  if (chosen("runtime_caches")) use_runtime_caches();
  if (chosen("event_loop")) run_event_loop();
  if (chosen("block_cut_short")) lose_block_after_the_test();
  if (chosen("lost_loop") || chosen("loop_cut_short")) lose_event_loop(chosen("loop_cut_short"));
}
