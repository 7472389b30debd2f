// Places where a check is hard to make: on a tiny stack, beside the kernel's threads, and among thousands.
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <tenure/keep.hpp>

#include "scenario.hpp"

namespace {

bool is_fixed;

/// On 4 KiB, with a guard page below.
void on_small_fibre(void (*body)()) {
  static ucontext_t home, fibre;
  const auto page = static_cast<std::size_t>(getpagesize());
  static auto* const pages = static_cast<char*>(mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_READ | PROT_WRITE);
  getcontext(&fibre);
  fibre.uc_stack = {pages + page, 0, 4096};
  fibre.uc_link = &home;
  makecontext(&fibre, body, 0);
  swapcontext(&home, &fibre);
  for (std::size_t at = 0; at < 4096; ++at) static_cast<volatile char*>(pages + page)[at] = 0;
}

}  // namespace

SCENARIO(allocates_on_a_small_fibre) {
  is_fixed = fixed;
  on_small_fibre([] {
    delete escape(new int);
    std::free(std::realloc(escape(std::calloc(1, 8)), 5000));
    close(open("/dev/null", O_RDONLY));
    lose_block(is_fixed);
  });
}

SCENARIO(exits_on_a_small_fibre) {
  lose_block(fixed);
  wipe_stack();
  on_small_fibre([] { std::exit(0); });
}

// The ring's polling thread is one of the kernel's, as are its workers.
SCENARIO(beside_io_uring) {
  io_uring_params settings{};
  settings.flags = IORING_SETUP_SQPOLL;
  {
    const tenure::keep_scope on_purpose;
    EXPECT(syscall(SYS_io_uring_setup, 1, &settings) >= 0);
  }
  lose_block(fixed);
}

SCENARIO(thousands_of_threads) {
  constexpr int count = 2000;
  static std::atomic<int> waiting;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, std::size_t{256} << 10);
  const auto hold_a_block = [](void*) -> void* {
    void* volatile block = std::malloc(8);
    for (++waiting; block != nullptr;) pause();
    return nullptr;
  };
  pthread_t thread{};
  for (int each = 0; each < count; ++each) EXPECT(pthread_create(&thread, &small, hold_a_block, nullptr) == 0);
  while (waiting != count) usleep(1000);
  lose_block(fixed);
}
