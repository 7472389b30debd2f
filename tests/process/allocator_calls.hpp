// Mixes an allocator's own calls with the standard ones. The build names them in ALLOCATE, RESIZE and RELEASE.
#include <malloc.h>

#include <thread>

#include "scenario.hpp"

// All take their main arguments first, and jemalloc's then take flags.
extern "C" {
void* ALLOCATE(std::size_t size, int flags);
void* RESIZE(void* block, std::size_t size, int flags);
void RELEASE(void* block, std::size_t size, int flags);
void free_sized(void* block, std::size_t size);
}

namespace {

NOINLINE void lose_own_block(bool fixed) {
  void* block = escape(ALLOCATE(42, 0));
  if (fixed) std::free(block);
}

}  // namespace

SCENARIO(mixes_calls) {
  for (const std::size_t size : {1U, 8U, 64U, 5000U, 1U << 20}) {
    std::free(escape(std::malloc(size)));
    std::free(escape(ALLOCATE(size, 0)));
    RELEASE(escape(std::malloc(size)), size, 0);
    free_sized(escape(std::malloc(size)), size);
    void* grown = std::realloc(escape(ALLOCATE(size, 0)), 2 * size);
    EXPECT(grown != nullptr);
    std::free(RESIZE(grown, 3 * size, 0));
  }
  static void** volatile table = static_cast<void**>(ALLOCATE(8, 0));
  *table = std::malloc(200);
  lose_own_block(fixed);
}

SCENARIO(frees_twice) {
  const hidden block(std::malloc(64));
  std::thread([&] { std::free(block.get()); }).join();
  if (!fixed) std::free(block.get());
}

#ifdef WITH_jemalloc
extern "C" int mallctl(const char* name, void* old, std::size_t* old_size, void* fresh, std::size_t fresh_size);

// Every block leaves the thread's cache, or goes with its arena.
SCENARIO(destroys_an_arena) {
  constexpr int no_cache = 1 << 8;
  unsigned arena = 0;
  std::size_t size = sizeof arena;
  EXPECT(mallctl("arenas.create", &arena, &size, nullptr, 0) == 0);
  const int flags = static_cast<int>(arena + 1) << 20 | no_cache;
  static void* volatile left = ALLOCATE(64, flags);
  RELEASE(ALLOCATE(64, flags), 64, flags);
  EXPECT(left != nullptr &&
         mallctl(("arena." + std::to_string(arena) + ".destroy").c_str(), nullptr, nullptr, nullptr, 0) == 0);
  std::free(escape(std::calloc(1, 64)));
}
#endif

SCENARIO(usable_sizes) {
  for (std::size_t size = 1; size < 50; ++size) {
    void* block = std::malloc(size);
    std::printf("%zu ", malloc_usable_size(block));
    std::free(block);
  }
}
