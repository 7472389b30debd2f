// The heap hooks: what they catch, and that they change nothing.
#include <doctest/doctest.h>
#include <malloc.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <thread>

#include "leaking.hpp"

namespace {

constexpr std::align_val_t wide{256};
volatile std::size_t impossible = PTRDIFF_MAX / 2;

struct pairing {
  const char* symbol;
  std::size_t alignment, bytes;
  void* (*make)();
  void (*release)(void*);
};

const pairing pairings[] = {
    {"malloc", 16, 40, [] { return std::malloc(40); }, std::free},
    {"malloc", 16, 0, [] { return std::malloc(0); }, std::free},
    {"malloc", 16, 50 << 20, [] { return std::malloc(50 << 20); }, std::free},
    {"calloc", 16, 40, [] { return std::calloc(5, 8); }, std::free},
    {"realloc", 16, 5000, [] { return std::realloc(escape(std::malloc(8)), 5000); }, std::free},
    {"reallocarray", 16, 40, [] { return reallocarray(nullptr, 5, 8); }, std::free},
    {"memalign", 128, 40, [] { return memalign(128, 40); }, std::free},
    {"aligned_alloc", 64, 64, [] { return std::aligned_alloc(64, 64); }, std::free},
    {"posix_memalign", 512, 40,
     [] {
       void* block = nullptr;
       return posix_memalign(&block, 512, 40) == 0 ? block : nullptr;
     },
     std::free},
    {"valloc", 4096, 40, [] { return valloc(40); }, std::free},
    {"pvalloc", 4096, 4096, [] { return pvalloc(40); }, std::free},
    {"_Znwm", 16, 40, [] { return ::operator new(40); }, [](void* block) { ::operator delete(block); }},
    {"_Znam", 16, 40, [] { return ::operator new[](40); }, [](void* block) { ::operator delete[](block); }},
    {"_ZnwmRKSt9nothrow_t", 16, 40, [] { return ::operator new(40, std::nothrow); },
     [](void* block) { ::operator delete(block, std::nothrow); }},
    {"_ZnamRKSt9nothrow_t", 16, 40, [] { return ::operator new[](40, std::nothrow); },
     [](void* block) { ::operator delete[](block, std::nothrow); }},
    {"_ZnwmSt11align_val_t", 256, 40, [] { return ::operator new(40, wide); },
     [](void* block) { ::operator delete(block, wide); }},
    {"_ZnamSt11align_val_t", 256, 40, [] { return ::operator new[](40, wide); },
     [](void* block) { ::operator delete[](block, wide); }},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", 256, 40, [] { return ::operator new(40, wide, std::nothrow); },
     [](void* block) { ::operator delete(block, wide, std::nothrow); }},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", 256, 40, [] { return ::operator new[](40, wide, std::nothrow); },
     [](void* block) { ::operator delete[](block, wide, std::nothrow); }},
};

int handler_calls = 0;

struct base {
  long first;
};
struct derived : base {
  long second;
};

}  // namespace

TEST_CASE("every allocator's leak is caught, and its release is silent") {
  for (const pairing& each : pairings)
    on_clean_stack([&] {
      CAPTURE(std::string(each.symbol));
      hidden block;
      REQUIRE_ONE_FAILURE(leak, leaks_of([&] { block = hidden(each.make()); }));
      CHECK(leak.stack.at(0).symbol == each.symbol);
      CHECK(leak.size.bytes == each.bytes);
      CHECK(reinterpret_cast<std::uintptr_t>(block.get()) % each.alignment == 0);
      CHECK_CLEAN(leaks_of([&] {
        each.release(block.get());
        each.release(escape(each.make()));
      }));
    });
}

TEST_CASE("errno changes only when an allocation fails") {
  errno = EDOM;
  std::free(std::realloc(escape(std::malloc(10)), 100000));
  delete escape(new int);
  CHECK(errno == EDOM);
  CHECK(escape(std::malloc(impossible)) == nullptr);
  CHECK(errno == ENOMEM);
  errno = 0;
  CHECK(escape(std::calloc(impossible, 8)) == nullptr);
  CHECK(errno == ENOMEM);
  void* untouched = &handler_calls;
  CHECK(posix_memalign(&untouched, 3, 8) == EINVAL);
  CHECK(untouched == &handler_calls);
}

TEST_CASE("new calls the new_handler until there is none, and then throws") {
  const auto gives_up = [] {
    if (++handler_calls % 3 == 0) std::set_new_handler(nullptr);
  };
  std::set_new_handler(gives_up);
  CHECK_THROWS_AS(escape(::operator new(impossible)), std::bad_alloc);
  std::set_new_handler(gives_up);
  CHECK(escape(::operator new(impossible, wide, std::nothrow)) == nullptr);
  CHECK(handler_calls == 6);
  std::set_new_handler([] { throw std::bad_alloc(); });
  CHECK(escape(::operator new[](impossible, std::nothrow)) == nullptr);
  std::set_new_handler(nullptr);
}

TEST_CASE("a failed realloc leaves the block tracked, and realloc to zero frees it") {
  hidden block;
  REQUIRE_ONE_FAILURE(leak, leaks_of([&] {
                        block = hidden(std::malloc(24));
                        if (std::realloc(block.get(), impossible) != nullptr) std::abort();
                      }));
  CHECK(leak.size.bytes == 24);
  CHECK_CLEAN(leaks_of([] { escape(std::realloc(escape(std::malloc(24)), 0)); }));
  std::free(block.get());
}

TEST_CASE("realloc keeps the contents, the slack that malloc_usable_size gave included") {
  for (const std::size_t larger : {std::size_t{100}, std::size_t{8} << 20}) {
    auto* text = static_cast<char*>(std::malloc(9));
    const std::size_t usable = malloc_usable_size(text);
    CHECK(usable == 24);
    std::memset(escape(text), 'x', usable);
    text = static_cast<char*>(std::realloc(text, larger));  // NOLINT(bugprone-suspicious-realloc-usage)
    CHECK(std::string(text, usable) == std::string(usable, 'x'));
    std::free(text);
  }
}

TEST_CASE("a pointer in the slack of a block keeps another") {
  static void** holder;
  CHECK_CLEAN(leaks_of([] {
    holder = escape(static_cast<void**>(std::malloc(8)));
    escape(holder)[malloc_usable_size(holder) / sizeof(void*) - 1] = std::malloc(8);
  }));
}

TEST_CASE("a block may be freed by another thread") {
  CHECK_CLEAN(leaks_of([] {
    std::vector<void*> blocks(1000);
    std::thread([&] {
      for (void*& each : blocks) each = std::malloc(16);
    }).join();
    for (void* each : blocks) std::free(each);
  }));
}

TEST_CASE("a bad free is reported with both stacks, and not passed on") {
  static long global;
  const struct {
    const char* detail;
    bool has_origin;
    void (*body)();
  } mistakes[] = {
      {"freed twice", true,
       [] {
         const hidden block(std::malloc(32));
         std::free(block.get());
         std::free(block.get());
       }},
      {"freed by a pointer into its middle", true,
       [] {
         const hidden block(std::malloc(100000));
         std::free(hidden(block.get<char>() + 70000).get());
         std::free(block.get());
       }},
      {"freed, but was never allocated", false, [] { std::free(hidden(&global).get()); }},
      {"allocated with new, but released with free", true, [] { std::free(hidden(new int).get()); }},
      {"allocated with malloc, but released with delete", true, [] { delete hidden(std::malloc(4)).get<int>(); }},
      {"allocated with new[], but released with delete", true, [] { ::operator delete(hidden(new int[4]).get()); }},
#ifdef __cpp_sized_deallocation
      {"deleted as 8 bytes, but has 16", true, [] { delete hidden(new derived).get<base>(); }},
#endif
  };
  for (const auto& each : mistakes) {
    REQUIRE_ONE_FAILURE(mistake, leaks_of(each.body));
    CHECK(mistake.problem == tenure::problem::misuse);
    CHECK(mistake.detail == each.detail);
    CHECK(passes_through(mistake.stack, "in_own_frame"));
    CHECK(passes_through(mistake.other_stack, "in_own_frame") == each.has_origin);
  }
  CHECK_CLEAN(leaks_of([] { delete hidden(new derived).get<derived>(); }));
}

extern "C" void* __libc_malloc(std::size_t);

TEST_CASE("a block that no hook saw is not taken for the one that was there before") {
  for (const std::size_t size : {24U, 100U, 2000U, 1U << 22}) {
    CAPTURE(size);
    CHECK_CLEAN(leaks_of([&] {
      std::free(escape(std::malloc(size)));
      std::free(escape(__libc_malloc(size)));
      std::free(escape(std::malloc(size)));
      void* grown = std::realloc(escape(__libc_malloc(size)), size + 1);
      CHECK(grown != nullptr);
      std::free(grown);
    }));
  }
}

TEST_CASE("a second free is caught whichever of glibc's lists has the block") {
  for (const std::size_t size : {24U, 100U, 500U, 2000U, 1U << 22}) {
    for (const std::size_t which : {0U, 10U, 19U}) {
      CAPTURE(size);
      CAPTURE(which);
      REQUIRE_ONE_FAILURE(mistake, leaks_of([&] {
                            hidden blocks[20];
                            for (hidden& each : blocks) each = hidden(std::malloc(size));
                            for (const hidden& each : blocks) std::free(each.get());
                            std::free(blocks[which].get());
                          }));
      CHECK(mistake.detail == "freed twice");
    }
  }
}

TEST_CASE("a second free is caught when the first came before any check") {
  hidden blocks[60];
  for (std::size_t i = 0; i < std::size(blocks); ++i) blocks[i] = hidden(std::malloc(i < 20 ? 56 : 50 * i));
  for (const hidden& each : blocks) std::free(each.get());
  const tenure::report found = leaks_of([&] {
    for (const hidden& each : blocks) std::free(each.get());
  });
  std::size_t mistakes = 0;
  for (const tenure::finding& each : failures(found)) mistakes += each.detail == "freed twice" ? each.size.count : 0;
  CHECK(mistakes == std::size(blocks));
}
