// What keeps a block alive, and what must not.
#include <doctest/doctest.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <tenure/detail/os/pages.hpp>
#include <tenure/keep.hpp>
#include <thread>
#include <utility>

#include "leaking.hpp"

extern "C" {
void __lsan_ignore_object(const void*);
void __lsan_disable();
void __lsan_enable();
void __lsan_register_root_region(const void*, std::size_t);
void __lsan_unregister_root_region(const void*, std::size_t);
}

namespace {

void* volatile zeroed_global;
void* volatile initialised_global = &errno;
thread_local void* volatile local_to_thread;

void** new_parent_of(std::size_t child_size) {
  auto** parent = static_cast<void**>(std::malloc(2 * sizeof(void*)));
  parent[0] = std::malloc(child_size);
  return escape(parent);
}

/// The block is alive while `put` has stored it, and lost once `put` has stored null.
template <class Put>
void check_root(Put put) {
  hidden block;
  const tenure::leak_check check;
  in_own_frame([&] { put((block = hidden(std::malloc(72))).get()); });
  const tenure::report held = check.report();
  CHECK_MESSAGE(held.clean(), tenure::to_string(held));
  CHECK(held.possibly_lost.count == 0);
  in_own_frame([&] { put(nullptr); });
  REQUIRE_ONE_FAILURE(leak, check.settle());
  CHECK(leak.size.bytes == 72);
  std::free(block.get());
}

void* map_pages(std::size_t bytes, int protection = PROT_READ | PROT_WRITE) {
  return mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/// Points at, and into, blocks of every small size that were freed before main.
struct dangling_pointers {
  static constexpr std::size_t sizes = 80;
  dangling_pointers() {
    for (std::size_t i = 0; i < sizes; ++i) {
      start[i] = static_cast<char*>(std::malloc(16 * i + 16));
      middle[i] = start[i] + 8 * i;
    }
    for (char* each : start) std::free(each);
  }
  char* volatile start[sizes], * volatile middle[sizes];
} left_by_start_up;

struct left {
  virtual ~left() = default;
  long padding = 0;
};
struct right {
  virtual ~right() = default;
};
struct both : left, right {};
struct with_destructor {
  std::string text;
};

}  // namespace

TEST_CASE("globals are roots") {
  check_root([](void* block) { zeroed_global = block; });
  check_root([](void* block) { initialised_global = block; });
}

TEST_CASE("thread-local storage and keys, low and high, are roots") {
  check_root([](void* block) { local_to_thread = block; });
  std::vector<pthread_key_t> keys(70);
  for (pthread_key_t& key : keys) REQUIRE(pthread_key_create(&key, nullptr) == 0);
  check_root([&](void* block) { pthread_setspecific(keys.front(), block); });
  check_root([&](void* block) { pthread_setspecific(keys.back(), block); });
  for (const pthread_key_t key : keys) pthread_key_delete(key);
}

TEST_CASE("the live stack is a root") {
  void* volatile local = nullptr;
  check_root([&](void* block) { local = block; });
}

// Calls `function` with the inverse of `bits` in a register that calls preserve.
extern "C" void call_with_register(void (*function)(), std::uintptr_t bits);
#ifdef __x86_64__
__asm__(
    ".pushsection .text\ncall_with_register: push %r13\n mov %rsi, %r13\n not %r13\n call *%rdi\n pop %r13\n "
    "ret\n.popsection");
#else
__asm__(
    ".pushsection .text\n.balign 4\ncall_with_register: stp x27, x30, [sp, -16]!\n mvn x27, x1\n blr x0\n ldp x27, "
    "x30, [sp], 16\n ret\n.popsection");
#endif

TEST_CASE("the checking thread's registers are roots") {
  static const tenure::leak_check* check;
  const tenure::leak_check watching;
  check = &watching;
  hidden block;
  on_clean_stack([&] { block = hidden(std::malloc(72)); });
  wipe_stack();
  call_with_register([] { CHECK_CLEAN(check->report()); }, block.bits());
  CHECK(watching.settle().lost.bytes == 72);
}

TEST_CASE("a tagged pointer keeps a block") {
  for (const std::uintptr_t tag : {std::uintptr_t{0xbeef} << 48, std::uintptr_t{3}}) {
    check_root(
        [&](void* block) { zeroed_global = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(block) | tag); });
  }
}

TEST_CASE("a reachable mapping is a root, however large and however little of it can be read") {
  constexpr std::size_t size = std::size_t{64} << 30;
  static char* volatile pages;
  pages = static_cast<char*>(map_pages(size));
  REQUIRE(pages != MAP_FAILED);
  REQUIRE(mprotect(pages, size / 2, PROT_NONE) == 0);
  check_root([](void* block) { *reinterpret_cast<void**>(pages + size - 4096) = block; });
  munmap(pages, size);
  pages = nullptr;
}

TEST_CASE("the untouched pages of a large block are not read") {
  constexpr std::size_t size = 256 << 20, page = 65536;
  static char* volatile block;
  block = static_cast<char*>(std::malloc(size));
  check_root([](void* held) { *reinterpret_cast<void**>(block + size - 8) = held; });
  unsigned char is_resident = 1;
  REQUIRE(mincore(block + size / 2 - reinterpret_cast<std::uintptr_t>(block) % page, 1, &is_resident) == 0);
  CHECK(is_resident % 2 == 0);
  std::free(std::exchange(block, nullptr));
}

TEST_CASE("a protected page inside a block is skipped") {
  static char* volatile block;
  block = static_cast<char*>(std::aligned_alloc(4096, 3 * 4096));
  REQUIRE(mprotect(block, 2 * 4096, PROT_NONE) == 0);
  check_root([](void* inner) { *reinterpret_cast<void**>(block + 2 * 4096) = inner; });
  mprotect(block, 2 * 4096, PROT_READ | PROT_WRITE);
  std::free(block);
  block = nullptr;
}

TEST_CASE("a registered region is a root until it is removed, even if part cannot be read") {
  const hidden pages(tenure::detail::map_pages(8192));  // No hook sees these, so only the region can be the root.
  mprotect(pages.get(), 4096, PROT_NONE);
  check_root([&](void* block) {
    if (block == nullptr) return __lsan_unregister_root_region(pages.get(), 8192);
    pages.get<void*>()[600] = block;
    __lsan_register_root_region(pages.get(), 8192);
  });
  REQUIRE_ONE_FAILURE(mistake, leaks_of([&] { __lsan_unregister_root_region(pages.get(), 8192); }));
  CHECK(mistake.problem == tenure::problem::misuse);
  munmap(pages.get(), 8192);
}

TEST_CASE("an interior pointer makes a block possibly lost, which does not fail") {
  for (const std::size_t size : {std::size_t{400}, std::size_t{9} << 20}) {
    const tenure::report found = leaks_of([&] { zeroed_global = &static_cast<char*>(std::malloc(size))[size - 100]; });
    CHECK(found.clean());
    CHECK(found.possibly_lost.bytes == size);
  }
  zeroed_global = nullptr;
}

TEST_CASE("the interior pointers that C++ itself makes count as start pointers") {
  void* (*const makers[])() = {
      []() -> void* { return new with_destructor[3]; },
      []() -> void* { return new with_destructor[0]; },
      []() -> void* { return static_cast<right*>(new both); },
      []() -> void* {  // From an operator new that calls malloc.
        struct bare {
          virtual ~bare() = default;
        };
        struct large : bare, right {};
        return static_cast<right*>(new (std::malloc(8000)) large);
      },
      []() -> void* {  // A stored length.
        auto* words = static_cast<std::size_t*>(std::malloc(8 + 100));
        return words[0] = 100, words + 1;
      },
      []() -> void* {  // The old layout of std::string.
        auto* words = static_cast<std::size_t*>(std::malloc(24 + 40 + 1));
        return words[0] = 7, words[1] = 40, words + 3;
      },
  };
  for (const auto make : makers) {
    const tenure::report found = leaks_of([&] { zeroed_global = make(); });
    CHECK_MESSAGE(found.findings.empty(), tenure::to_string(found));
    CHECK(found.reachable.count == 1);
  }
}

// These blocks cover all of the heap that was ever used, so any old word in a live frame would point into one.
TEST_CASE("glibc's own lists hide no leak") {
  for (const std::size_t size : {std::size_t{24}, std::size_t{40}, std::size_t{100}, std::size_t{104}})
    on_clean_stack([&] {
      // So many that the last comes off the top of the heap.
      REQUIRE_ONE_FAILURE(leak, leaks_of([&] {
                            for (int i = 0; i < 200000; ++i) escape(std::malloc(size));
                          }));
      CHECK(leak.size.count == 200000);
    });
}

TEST_CASE("pointers that start-up left dangling hide no leak") {
  REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                        for (std::size_t i = 0; i < dangling_pointers::sizes; ++i) escape(std::malloc(16 * i + 16));
                      }));
  CHECK(leak.size.count == dangling_pointers::sizes);
}

TEST_CASE("stale words hide no leak") {
  SUBCASE("on the dead stack") {
    REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                          void* volatile copies[2000];
                          void* block = std::malloc(56);
                          for (void* volatile& each : copies) each = block;
                        }));
    CHECK(leak.size.bytes == 56);
  }
  SUBCASE("in a recycled block, or in the part that realloc adds") {
    for (const bool grows : {false, true})
      on_clean_stack([&] {
        REQUIRE_ONE_FAILURE(leak, leaks_of([&] {
                              auto** first = static_cast<void**>(std::malloc(200));
                              first[20] = std::malloc(56);
                              if (!grows) std::free(escape(first));
                              zeroed_global =
                                  grows ? std::realloc(std::realloc(escape(first), 150), 200) : std::malloc(200);
                            }));
        CHECK(leak.size.bytes == 56);
      });
  }
  SUBCASE("in a live frame, pointing at a block that was freed before the check") {
    void* volatile dangling = std::malloc(56);
    std::free(dangling);
    REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                          for (int i = 0; i < 8; ++i) escape(std::malloc(56));
                        }));
    CHECK(leak.size.count == 8);
  }
  SUBCASE("in a saved sigaction") {
    static struct sigaction saved;
    REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                          in_own_frame([] {
                            void* volatile copies[200];
                            void* block = std::malloc(56);
                            for (void* volatile& each : copies) each = block;
                          });
                          sigaction(SIGUSR2, nullptr, &saved);
                        }));
    CHECK(leak.size.bytes == 56);
  }
}

TEST_CASE("a pointer whose lower half has become a small number or a text does not spare a large block") {
  constexpr std::uintptr_t stretch = std::uintptr_t{1} << 32, margin = 4 << 20;
  const auto check = [](std::uintptr_t size, std::uintptr_t lower, bool is_lost) {
    hidden blocks[8];
    const tenure::report found = leaks_of([&] {
      // Each lies below the one before, so one soon lies across a multiple of 4 GiB.
      for (hidden& each : blocks) {
        each = hidden(std::malloc(size));
        const std::uintptr_t multiple = (~each.bits() + size - margin) / stretch * stretch;
        zeroed_global = reinterpret_cast<void*>(multiple + lower);
        if (multiple > ~each.bits() + margin) break;
        tenure::keep(each.get());
      }
    });
    for (const hidden& each : blocks) std::free(each.get());
    CHECK((is_lost ? found.lost : found.possibly_lost).bytes == size);
  };
  for (const std::uintptr_t lower : {0U, 7U, 0x6c6d78U /* "xml" */, 70000U})
    on_clean_stack([&] { check(stretch / 2, lower, lower != 70000); });
  on_clean_stack([&] { check(stretch + 2 * margin, 0, false); });  // It had room to be aligned so.
}

TEST_CASE("what is kept on purpose is silent, with all that it reaches") {
  CHECK_CLEAN(leaks_of([] { tenure::keep(new_parent_of(10)); }));
  CHECK_CLEAN(leaks_of([] { tenure::keep(map_pages(4096)); }));
  CHECK_CLEAN(leaks_of([] {
    void** parent = new_parent_of(1 << 20);
    __lsan_ignore_object(parent + 1);
    __lsan_ignore_object(parent);
    __lsan_ignore_object(&errno);
    __lsan_ignore_object(nullptr);
  }));
  REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                        __lsan_disable();
                        {
                          const tenure::keep_scope keeping;
                          escape(std::malloc(1));
                        }
                        void** parent = new_parent_of(2);
                        __lsan_enable();
                        parent[1] = std::malloc(3);
                        escape(std::malloc(4));
                      }));
  CHECK(leak.size.bytes == 4);
  REQUIRE_ONE_FAILURE(mistake, leaks_of(__lsan_enable));
  CHECK(mistake.problem == tenure::problem::misuse);
}

TEST_CASE("a fibre's stack is a root, whether it is running or suspended") {
  static ucontext_t outer, fibre;
  static tenure::report inside;
  static const tenure::leak_check* check;
  constexpr std::size_t size = 1 << 18;
  const tenure::leak_check watching;
  check = &watching;
  void* volatile on_main_stack = std::malloc(8);
  getcontext(&fibre);
  fibre.uc_stack = {std::malloc(size), 0, size};
  fibre.uc_link = &outer;
  const auto body = [] {
    void* volatile on_fibre = std::malloc(8);
    inside = check->report();
    swapcontext(&fibre, &outer);
    std::free(on_fibre);
  };
  makecontext(&fibre, body, 0);
  swapcontext(&outer, &fibre);
  CHECK_CLEAN(inside);
  CHECK_CLEAN(watching.report());
  swapcontext(&outer, &fibre);
  std::free(fibre.uc_stack.ss_sp);
  std::free(on_main_stack);
}

TEST_CASE("checks repeat, nest, and can watch one thread") {
  const tenure::leak_check outer, own_thread(tenure::threads::current);
  std::thread([] { escape(std::malloc(21)); }).join();
  const tenure::leak_check inner;
  in_own_frame([] { escape(std::malloc(100)); });
  for (int repeat = 0; repeat < 70; ++repeat)
    REQUIRE(outer.report().lost.bytes == 121);  // Until the marks wrap around.
  CHECK(own_thread.report().lost.bytes == 100);
  CHECK(inner.settle().lost.bytes == 100);
  CHECK(outer.settle().lost.bytes == 21);
  CHECK_CLEAN(outer.report());
}
