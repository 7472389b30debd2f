// What looks like a leak at first sight, and is not one for certain.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cstring>
#include <filesystem>

#include "leaking.hpp"

extern "C" void __lsan_register_root_region(const void*, std::size_t);
extern "C" void __lsan_unregister_root_region(const void*, std::size_t);

namespace {

constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

/// `hold(block)` makes a block only possibly lost, and `let_go()` makes it lost.
template <class Hold, class LetGo>
void check_doubt(Hold hold, LetGo let_go) {
  const tenure::leak_check check;
  on_clean_stack([&] { hold(std::malloc(56)); });
  on_clean_stack([&] {
    const tenure::report held = check.report();
    CHECK_MESSAGE(held.clean(), tenure::to_string(held));
    CHECK(held.possibly_lost.bytes == 56);
  });
  on_clean_stack(let_go);
  REQUIRE_ONE_FAILURE(leak, check.settle());
  CHECK(leak.size.bytes == 56);
}

}  // namespace

TEST_CASE("a pointer at an odd address makes a block possibly lost") {
  alignas(8) static char in_global[32];
  static std::vector<char> in_block(32), in_large_block(1 << 20);
  for (char* const bytes : {+in_global, in_block.data(), in_large_block.data() + 65536 - 8}) {
    for (const int offset : {1, 4, 7})
      check_doubt([&](void* block) { std::memcpy(escape(bytes + offset), &block, sizeof block); },
                  [&] { std::memset(escape(bytes), 0, 16); });
  }
}

TEST_CASE("so does one that points into the block, unless the heap is in low memory") {
  alignas(8) static char bytes[32];
  const hidden sample(std::malloc(56));
  const bool is_low = reinterpret_cast<std::uintptr_t>(sample.get()) >> 32 == 0;
  std::free(sample.get());
  check_doubt(
      [&](void* block) {
        const char* const inside = static_cast<char*>(block) + (is_low ? 0 : 24);
        std::memcpy(escape(bytes + 3), &inside, sizeof inside);
      },
      [&] { std::memset(escape(+bytes), 0, 16); });
}

TEST_CASE("a pointer in System V shared memory makes a block possibly lost") {
  const int segment = shmget(IPC_PRIVATE, 4096, 0600);
  REQUIRE(segment >= 0);
  auto* const words = static_cast<void* volatile*>(shmat(segment, nullptr, 0));
  shmctl(segment, IPC_RMID, nullptr);
  check_doubt([&](void* block) { words[5] = block; }, [&] { words[5] = nullptr; });
  shmdt(const_cast<void**>(words));
}

TEST_CASE("a plugin with RTLD_DEEPBIND may hold and free the program's blocks") {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("libdeep_plugin.so");
  void* const plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_DEEPBIND);
  REQUIRE(plugin != nullptr);
  auto* const hold = reinterpret_cast<void (*)(void*)>(dlsym(plugin, "hold"));
  auto* const drop_all = reinterpret_cast<void (*)(bool)>(dlsym(plugin, "drop_all"));
  check_doubt(
      [&](void* block) {
        hold(block);
        hold(nullptr);
      },
      [&] { drop_all(false); });
  CHECK_CLEAN(leaks_of([&] {
    hold(std::malloc(56));
    hold(std::malloc(5000));
    drop_all(true);
  }));
  // These are not freed, though their headers are unlike those of ordinary blocks.
  for (const std::size_t size : {std::size_t{40} << 20, std::size_t{1100} << 20}) {
    hidden block;
    const tenure::report found = leaks_of([&] { block = hidden(std::aligned_alloc(4096, size)); });
    std::free(block.get());
    CHECK(found.lost.bytes + found.possibly_lost.bytes == size);
  }
  dlclose(plugin);
}

TEST_CASE("MAP_FIXED acquires only what the program did not have") {
  alignas(65536) static char area[65536];
  CHECK_CLEAN(
      leaks_of([] { REQUIRE(mmap(area, 65536, PROT_READ | PROT_WRITE, anonymous | MAP_FIXED, -1, 0) == area); }));

  // The middle of a hole, since a pointer to the end of a neighbour would keep it.
  hidden hole;
  on_clean_stack([&] {
    char* const pages = static_cast<char*>(mmap(nullptr, 3 << 16, PROT_NONE, anonymous, -1, 0));
    munmap(pages + (1 << 16), 1 << 16);
    hole = hidden(pages + (1 << 16));
  });
  wipe_stack();
  const tenure::report found =
      leaks_of([&] { escape(mmap(hole.get(), 1 << 16, PROT_READ, anonymous | MAP_FIXED, -1, 0)); });
  munmap(hole.get<char>() - (1 << 16), 3 << 16);
  REQUIRE_ONE_FAILURE(leak, found);
  CHECK(leak.resource == tenure::resource_class::mapping);
}

TEST_CASE("a root region is in use until it is unregistered") {
  hidden region;
  const tenure::leak_check check;
  on_clean_stack([&] {
    region = hidden(std::calloc(1, 200));
    __lsan_register_root_region(region.get(), 200);
  });
  on_clean_stack([&] { CHECK_CLEAN(check.report()); });
  on_clean_stack([&] { __lsan_unregister_root_region(region.get(), 200); });
  REQUIRE_ONE_FAILURE(leak, check.settle());
  CHECK(leak.size.bytes == 200);
}
