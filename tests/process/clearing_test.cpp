// A new block has nothing of an earlier one in it, and takes no more memory than it would without tenure.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <tenure/detail/os/proc_files.hpp>

#include "leaking.hpp"

namespace {

using allocate = void* (*)(std::size_t);
constexpr allocate ways[] = {
    [](std::size_t size) { return std::malloc(size); },
    [](std::size_t size) { return memalign(64, size); },
    [](std::size_t size) { return memalign(4096, size); },
    [](std::size_t size) { return std::realloc(escape(std::calloc(24, 1)), size); },
};

char* bytes_from(allocate way, std::size_t size) { return static_cast<char*>(escape(way(size))); }

/// glibc reuses even large blocks while one lives, as it learns to in a program that frees some.
struct recycling {
  recycling() {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
  }
  recycling(const recycling&) = delete;
  recycling& operator=(const recycling&) = delete;
  ~recycling() { mallopt(M_MMAP_MAX, 65536); }
};

}  // namespace

TEST_CASE("one old word anywhere in a recycled block is cleared") {
  const recycling reuses;
  for (const allocate way : ways) {
    for (const std::size_t size : {4097U, 9000U, 200000U, 4U << 20, 33U << 20}) {
      for (const std::size_t place : {std::size_t{100}, size / 3, size - 200, size - 1}) {
        char* block = bytes_from(way, size);
        CHECK((block[0] == 0 && std::equal(block, block + size - 1, block + 1)));
        block[place] = 1;
        std::free(escape(block));
      }
    }
  }
}

TEST_CASE("memory that was last used past the hooks is cleared") {
  constexpr std::size_t size = 20 << 20;
  const recycling reuses;
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("libdeep_plugin.so");
  void* const plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_DEEPBIND);
  REQUIRE(plugin != nullptr);
  const void* const before = reinterpret_cast<void* (*)(std::size_t)>(dlsym(plugin, "scribble"))(size);
  char* const block = bytes_from(ways[0], size);
  CHECK(static_cast<void*>(block) == before);
  CHECK(std::count(block, block + size, 1) == 0);
  std::free(block);
  dlclose(plugin);
}

TEST_CASE("what a block had before it shrank is cleared when it grows again") {
  for (const std::size_t size : {9000U, 1U << 20}) {
    char* block = bytes_from(ways[0], size);
    std::fill_n(block, size, 1);
    block = static_cast<char*>(std::realloc(escape(std::realloc(escape(block), size - 100)), 3 * size));
    CHECK(std::count(block, block + 3 * size, 1) == static_cast<long>(size - 100));
    std::free(block);
  }
}

TEST_CASE("neither clearing nor a scan makes a block's untouched pages resident") {
  const recycling reuses;
  for (const allocate way : ways) {
    for (const std::size_t size : {100000U, 2U << 20}) {
      std::vector<char*> blocks((50U << 20) / size);
      const std::uint64_t before = tenure::detail::memory_in_use().resident;
      const tenure::leak_check check;
      for (char*& each : blocks) *(each = bytes_from(way, size)) = 1;
      CHECK(check.report().clean());
      CHECK(tenure::detail::memory_in_use().resident < before + (20U << 20));
      for (char* each : blocks) std::free(each);
    }
  }
}

TEST_CASE("a block that has one page to itself, or grows in small steps, stays untouched") {
  const auto resident = [] { return tenure::detail::memory_in_use().resident; };
  std::uint64_t before = resident();
  void* growing = nullptr;  // So large that glibc maps it, and writes no header after it.
  for (std::size_t size = 33 << 20; size < 60 << 20; size += 100) growing = escape(std::realloc(escape(growing), size));
  CHECK(resident() < before + (10 << 20));
  std::free(growing);

  const recycling reuses;
  std::vector<char*> blocks(10000);
  before = resident();
  for (char*& each : blocks) each = bytes_from(ways[2], 4096);
  CHECK(resident() < before + blocks.size() * 7000);  // A page for glibc's header, and half of one for the table.
  for (char* each : blocks) std::free(each);
}

TEST_CASE("a large block that is reused in a loop keeps its pages") {
  constexpr std::size_t size = 4 << 20;
  const recycling reuses;
  const auto faults_in_a_round = [](allocate way) {
    rusage before{}, after{};
    getrusage(RUSAGE_THREAD, &before);
    std::free(escape(std::fill_n(bytes_from(way, size), size, 1) - size));
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_minflt - before.ru_minflt;
  };
  for (const allocate way : ways) {
    long fewest = faults_in_a_round(way);
    for (int round = 0; round < 10; ++round) fewest = std::min(fewest, faults_in_a_round(way));
    CHECK(fewest < 20);
  }
}
