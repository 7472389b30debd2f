// Programs for a build with AddressSanitizer, ThreadSanitizer or LeakSanitizer.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <tenure/fail_each.hpp>
#include <tenure/growth.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/track.hpp>
#include <thread>

#include "../process/scenario.hpp"

extern "C" {
__attribute__((weak)) void __lsan_ignore_object(const void*);
__attribute__((weak)) void __lsan_register_root_region(const void*, std::size_t);
__attribute__((weak)) void __lsan_disable();
__attribute__((weak)) void __lsan_enable();
}

void hold_in_library(void* block);

using descriptor = tenure::handle<tenure::kinds::descriptor>;

namespace {

NOINLINE void lose_blocks(bool fixed) {
  void* aligned = nullptr;
  EXPECT(posix_memalign(&aligned, 64, 103) == 0);
  void* blocks[] = {std::malloc(1), std::realloc(std::malloc(1), 101), memalign(64, 102), aligned,
                    strdup(escape("four"))};
  for (void*& each : blocks) {
    if (fixed) std::free(each);
    *escape(&each) = nullptr;
  }
  int* numbers = escape(new int[26]);
  if (fixed) delete[] numbers;
}

NOINLINE void lose_others(bool fixed) {
  const int number = open("/dev/null", O_RDONLY);
  std::FILE* stream = escape(std::fopen("/dev/zero", "r"));
  if (!fixed) return;
  close(number);
  std::fclose(stream);
}

NOINLINE void lose_wrapper(bool fixed) {
  auto* wrapper = escape(new descriptor(open("/dev/null", O_RDONLY)));
  if (fixed) delete wrapper;
}

}  // namespace

SCENARIO(every_kind) {
  std::thread([&] {
    lose_blocks(fixed);
    lose_others(fixed);
  }).join();
}

SCENARIO(wrapper_on_the_heap) { std::thread(lose_wrapper, fixed).join(); }

SCENARIO(unusual_holders) {
  struct counted {
    ~counted() { escape(this); }
  };
  static void* volatile neighbours[64];
  for (void* volatile& each : neighbours) each = std::malloc(1);
  static auto* volatile holder = static_cast<void**>(std::realloc(memalign(64, 8), 4096));
  *holder = std::malloc(8);
  static auto* volatile pages = static_cast<void**>(mmap(nullptr, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(pages, 4096);
  *pages = std::malloc(8);
  hold_in_library(std::malloc(8));
  std::thread([] { escape(std::strerror(12345)); }).join();
  static std::atomic<int> waiting;
  for (const bool spins : {false, true}) {
    std::thread([spins] {
      const std::vector<char> only_on_this_stack(10);
      escape(&only_on_this_stack);
      for (++waiting;;) {
        if (!spins) pause();
      }
    }).detach();
  }
  while (waiting != 2) usleep(1000);
  const descriptor on_the_stack(open("/dev/null", O_RDONLY));
  const std::vector<counted> in_a_local(10);
  std::thread(lose_block, fixed, 42).join();
  std::exit(0);
}

// As a test framework does, this frame keeps pointers to what it has freed, and so does a recycled block.
SCENARIO(stale_pointers) {
  void* volatile stale[8];
  for (void* volatile& each : stale) each = std::malloc(42);
  auto* recycled = static_cast<void**>(escape(std::malloc(500)));
  for (std::size_t at = 0; at < 8; ++at) recycled[at] = stale[at];
  for (void* each : stale) std::free(each);
  std::free(escape(recycled));
  const tenure::report found = leaks_of([&] {
    recycled = static_cast<void**>(escape(std::malloc(500)));
    lose_block(fixed);
  });
  EXPECT(found.lost.bytes == (fixed ? 0 : 42));
  std::free(recycled);
}

// The end of a full vector is where the next block of that size may start.
SCENARIO(after_a_full_vector) {
  const std::vector<char> full(3072);
  escape(&full);
  wipe_stack();
  EXPECT(leaks_of([&] { lose_block(fixed, 3072); }).lost.bytes == (fixed ? 0 : 3072));
}

SCENARIO(annotated) {
  std::thread([&] {
    __lsan_ignore_object(escape(std::malloc(7)));
    __lsan_disable();
    lose_block(false, 9);
    __lsan_enable();
    lose_block(fixed);
  }).join();
}

// Between its two writes, all that each thread does goes through the registry.
SCENARIO(race) {
  static int shared;
  static std::atomic<bool> written;
  const auto use_registry = [] {
    std::free(escape(std::malloc(8))), tenure::track(&shared, 4), tenure::untrack(&shared, 4);
  };
  std::thread first([&] {
    *escape(&shared) = 1;
    use_registry();
    written.store(true, fixed ? std::memory_order_release : std::memory_order_relaxed);
  });
  while (!written.load(std::memory_order_acquire)) usleep(1000);
  use_registry();
  *escape(&shared) = 2;
  first.join();
}

SCENARIO(growth) {
  static std::vector<void*> kept;
  const tenure::report grown = tenure::check_growth([&] {
    kept.push_back(std::malloc(100));
    if (fixed) std::free(kept.back()), kept.pop_back();
  });
  EXPECT(grown.verdict() == (fixed ? tenure::verdict::clean : tenure::verdict::failed));
  for (void* each : kept) std::free(each);
}

SCENARIO(error_paths) {
  const tenure::report swept = tenure::fail_each([] { lose_wrapper(true); });
  std::fputs(tenure::to_string(swept).c_str(), stdout);
  EXPECT(swept.verdict() == tenure::verdict::incomplete);
}
