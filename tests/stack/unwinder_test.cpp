// Compares the fast unwinder with Boost.Stacktrace, frame by frame. Built at -O0 and at -O2.
#include <alloca.h>
#include <doctest/doctest.h>
#include <libxml/parser.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <boost/stacktrace/safe_dump_to.hpp>
#include <csetjmp>
#include <csignal>
#include <map>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tenure/detail/registry/section.hpp>
#include <thread>
#include <vector>

#define NOINLINE __attribute__((noinline))

namespace {

using namespace tenure::detail;

struct tallies {
  long captures, frames, differences, fallbacks;
};
tallies tally_so_far;
unsigned last_depth;

/// Captures its caller's stack from the thread's trail, from an empty one, and with Boost.
NOINLINE void compare() {
  const origin from = TENURE_DETAIL_CALLER();
  thread_state& own = *this_thread_state();
  own.sees_new_stacks = true;
  const unsigned limit = depth_limit(own);
  stack_store& store = own.home->stacks;
  const stack_id id = section(own).capture(own.home->wrapper_label, from);
  static thread_local auto* const other = static_cast<stack_trail*>(map_pages(sizeof(stack_trail)));
  other->forget();
  other->begin(own, own.home->wrapper_label, from.pc, from.sp, from.fp, limit);
  bool same = id == other->result(store);

  std::uintptr_t expected[deepest_stack + 10] = {};
  boost::stacktrace::safe_dump_to(expected, (limit + 10) * sizeof *expected);
  unsigned first = 0, count = 0;
  while (first < 8 && expected[first] != from.pc) ++first;
  while (count < limit && expected[first + count] != 0) ++count;
  last_depth = count;
  bool unsure = false;
  const stack_view calls = store[id];
  for (unsigned i = 0; i < calls.size(); ++i) {
    same = same && calls[i].pc == expected[first + i];
    unsure = unsure || calls[i].step.rule == step_rule::unsure;
  }
  ++tally_so_far.captures;
  tally_so_far.frames += last_depth;
  tally_so_far.differences += same && calls.size() == count ? 0 : 1;
  tally_so_far.fallbacks += unsure ? 1 : 0;
}

NOINLINE void compare_here() {
  compare();
  TENURE_DETAIL_KEEP_FRAME();
}

template <class Body>
tallies tally_of(Body body) {
  tally_so_far = {};
  body();
  CHECK(tally_so_far.differences == 0);
  return tally_so_far;
}

template <class Body>
tallies repeatedly(Body body) {
  return tally_of([&] {
    for (unsigned round = 0; round < 1000; ++round) body(round);
  });
}

sqlite3_mem_methods sqlite_defaults;

class comparing_buffer : public std::streambuf {
  int_type overflow(int_type character) override { return compare_here(), character; }
};

template <class T>
struct comparing_allocator : std::allocator<T> {
  template <class U>
  struct rebind {
    using other = comparing_allocator<U>;
  };
  comparing_allocator() = default;
  template <class U>
  comparing_allocator(const comparing_allocator<U>&) {}
  T* allocate(std::size_t count) { return compare_here(), std::allocator<T>::allocate(count); }
};

NOINLINE void with_alloca(std::size_t outer, std::size_t inner) {  // NOLINT(misc-no-recursion)
  void* room = alloca(outer);
  __asm__ volatile("" : : "r"(room) : "memory");
  inner != 0 ? with_alloca(inner, 0) : compare_here();
  __asm__ volatile("" : : "r"(room) : "memory");
}

NOINLINE void realigned(std::size_t extra) {
  alignas(256) char wide[256];
  void* room = alloca(extra);
  __asm__ volatile("" : : "r"(+wide), "r"(room) : "memory");
  compare_here();
  __asm__ volatile("" : : "r"(+wide), "r"(room) : "memory");
}

template <std::size_t Size>
NOINLINE void with_frame() {
  char frame[Size];
  __asm__ volatile("" : : "r"(+frame) : "memory");
  compare_here();
  __asm__ volatile("" : : "r"(+frame) : "memory");
}

NOINLINE void recurse(unsigned depth) {  // NOLINT(misc-no-recursion)
  depth == 0 ? compare_here() : recurse(depth - 1);
  TENURE_DETAIL_KEEP_FRAME();
}

std::jmp_buf way_back;

[[noreturn]] NOINLINE void never_returns() {
  compare_here();
  std::longjmp(way_back, 1);
}

NOINLINE void ends_in_a_call() { never_returns(); }

NOINLINE void make_fibre(ucontext_t& context, stack_t stack, void (*body)()) {
  getcontext(&context);
  context.uc_stack = stack;
  makecontext(&context, body, 0);
}

NOINLINE void switch_fibre(ucontext_t& from, ucontext_t& to) { swapcontext(&from, &to); }

/// A random walk up and down the stack, through frames of several kinds. What it leaves behind when it returns is still
/// there when it comes back by another way.
class wanderer {
 public:
  enum class leap : std::uint8_t { none, long_jump, exception, signal, fibre };

  wanderer(unsigned seed, unsigned deepest, leap kind) : random_(seed), deepest_(deepest), kind_(kind) {}

  void run(long steps) {
    steps_ = steps;
    while (steps_ > 0) plain<0>(0);
  }

  static inline ucontext_t home;
  ucontext_t context{};

 private:
  // NOLINTBEGIN(misc-no-recursion)
  template <int Twin>
  NOINLINE void plain(unsigned depth) {
    wander(depth);
    __asm__ volatile("" : : "r"(Twin));
  }

  NOINLINE void with_gap(unsigned depth) {
    __asm__ volatile("" : : "r"(alloca(16 + random_() % 4 * 64)) : "memory");
    wander(depth);
    TENURE_DETAIL_KEEP_FRAME();
  }

  NOINLINE void with_wide_gap(unsigned depth) {
    alignas(128) char wide[128];
    __asm__ volatile("" : : "r"(+wide), "r"(alloca(16 + random_() % 2 * 16)) : "memory");
    wander(depth);
    __asm__ volatile("" : : "r"(+wide) : "memory");
  }

  NOINLINE void catching(unsigned depth) {
    std::jmp_buf here;
    std::jmp_buf* const outer = std::exchange(catcher_, &here);
    try {
      if (setjmp(here) == 0) wander(depth);
    } catch (const std::runtime_error&) {
      compare_here();
    }
    catcher_ = outer;
  }

  NOINLINE void leave() {
    static wanderer* interrupted;
    if (kind_ == leap::long_jump && catcher_ != nullptr) std::longjmp(*catcher_, 1);
    if (kind_ == leap::exception && catcher_ != nullptr) throw std::runtime_error("unwinds");
    if (kind_ == leap::fibre) switch_fibre(context, home);
    if (kind_ != leap::signal || interrupted != nullptr) return;
    interrupted = this;
    std::signal(SIGUSR1, [](int) { interrupted->plain<1>(interrupted->deepest_ - 3); });
    std::raise(SIGUSR1);
    interrupted = nullptr;
  }

  TENURE_DETAIL_INLINED void wander(unsigned depth) {
    while (steps_-- > 0) {
      if (random_() % 64 == 0) goal_ = static_cast<unsigned>(random_() % deepest_);
      if (random_() % 3 == 0) compare_here();
      if (random_() % 200 == 0) leave();
      if (depth == deepest_ || random_() % 8 < (depth < goal_ ? 1 : 6)) return;
      switch (random_() % 16) {
        case 0: with_gap(depth + 1); break;
        case 1: with_wide_gap(depth + 1); break;
        case 2: catching(depth + 1); break;
        case 3: plain<1>(depth + 1); break;
        case 4: plain<2>(depth + 1); break;
        default: plain<0>(depth + 1);
      }
    }
  }
  // NOLINTEND(misc-no-recursion)

  std::minstd_rand random_;
  const unsigned deepest_;
  const leap kind_;
  unsigned goal_ = 0;
  long steps_ = 0;
  std::jmp_buf* catcher_ = nullptr;
};

}  // namespace

// Calls its argument, and has no unwind data.
extern "C" void call_without_tables(void (*)());
#ifdef __x86_64__
__asm__(".pushsection .text\ncall_without_tables: push %rbx\n call *%rdi\n pop %rbx\n ret\n.popsection");
#else
__asm__(
    ".pushsection .text\n.balign 4\ncall_without_tables: stp x29, x30, [sp, -16]!\n blr x0\n ldp x29, x30, [sp], 16\n "
    "ret\n.popsection");
#endif

TEST_CASE("through SQLite") {
  const tallies seen = tally_of([] {
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_defaults);
    sqlite3_mem_methods comparing = sqlite_defaults;
    comparing.xMalloc = [](int size) { return compare_here(), sqlite_defaults.xMalloc(size); };
    comparing.xFree = [](void* block) { compare_here(), sqlite_defaults.xFree(block); };
    REQUIRE(sqlite3_config(SQLITE_CONFIG_MALLOC, &comparing) == SQLITE_OK);
    sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
    sqlite3* database = nullptr;
    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, "create table t(a integer primary key, b text); create index i on t(b)", nullptr, nullptr,
                 nullptr);
    for (int row = 0; tally_so_far.captures < 400000; ++row) {
      char sql[256];
      std::snprintf(sql, sizeof sql,
                    "insert into t values(%d, 'r%d'); select upper(b), (select count(*) from t u where u.a = t.a) from "
                    "t where b = 'r%d' order by 1",
                    row, row, row);
      REQUIRE(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
    }
    sqlite3_close(database);
  });
  CHECK(seen.frames > 8 * seen.captures);
  CHECK(seen.fallbacks == 0);
}

TEST_CASE("through libxml2") {
  const tallies seen = tally_of([] {
    xmlMemSetup([](void* block) { compare_here(), std::free(block); },
                [](std::size_t size) { return compare_here(), std::malloc(size); }, std::realloc, strdup);
    std::string text = "<!DOCTYPE r [<!ENTITY e 'some <b>text</b>'>]><r xmlns:n='urn:n'>";
    for (int i = 0; i < 300; ++i)
      text += "<e n:id='" + std::to_string(i) + "'><!-- note --><v k='1'>&e; and more</v></e>";
    text += "</r>";
    while (tally_so_far.captures < 400000) {
      xmlDoc* document = xmlReadMemory(text.data(), static_cast<int>(text.size()), nullptr, nullptr, XML_PARSE_NONET);
      REQUIRE(document != nullptr);
      xmlFreeDoc(xmlCopyDoc(document, 1));
      xmlFreeDoc(document);
    }
  });
  CHECK(seen.frames > 8 * seen.captures);
  CHECK(seen.fallbacks == 0);
}

TEST_CASE("through the C++ library, on a second thread") {
  const tallies seen = tally_of([] {
    std::thread([] {
      comparing_buffer buffer;
      std::ostream out(&buffer);
      for (int round = 0; tally_so_far.captures < 200000; ++round) {
        out << round << 0.5 * round << "text" << std::hex << &buffer << std::dec << true;
        std::map<int, int, std::less<>, comparing_allocator<std::pair<const int, int>>> numbers{
            {1, 1}, {2, 2}, {round, 3}};
        const auto copy = numbers;  // NOLINT(performance-unnecessary-copy-initialization)
      }
    }).join();
  });
  CHECK(seen.frames > 5 * seen.captures);
  CHECK(seen.fallbacks == 0);
}

TEST_CASE("alloca, also where two frames trade their sizes") {
  CHECK(repeatedly([](unsigned round) { with_alloca(16 + round % 7 * 64, 16 + (6 - round % 7) * 64); }).fallbacks == 0);
}

TEST_CASE("a remembered stack is not used for another whose return addresses lie where its own did") {
  struct paths {
    NOINLINE static void inner(std::size_t size) {
      __asm__ volatile("" : : "r"(alloca(size)) : "memory");  // Left as it was, with the other path's words in it.
      compare_here();
      TENURE_DETAIL_KEEP_FRAME();
    }
    NOINLINE static void outer(std::size_t own, std::size_t inners) {
      __asm__ volatile("" : : "r"(alloca(own)) : "memory");
      if (own > inners) {
        inner(inners);
        __asm__ volatile("nop");
      } else {
        inner(inners);
      }
      TENURE_DETAIL_KEEP_FRAME();
    }
  };
  const auto once = [](unsigned round) { paths::outer(round % 4 < 2 ? 4096 : 2048, round % 4 < 2 ? 2048 : 4096); };
  CHECK(repeatedly(once).fallbacks == 0);
}

TEST_CASE("a realigned stack") {
  CHECK(repeatedly([](unsigned round) { realigned(1 + round % 5 * 100); }).fallbacks == 0);
}

TEST_CASE("a call that never returns, at the end of its function") {
  const auto once = [](unsigned) {
    if (setjmp(way_back) == 0) ends_in_a_call();
  };
  CHECK(repeatedly(once).fallbacks == 0);
}

TEST_CASE("recursion, past the depth limit") {
  CHECK(repeatedly([](unsigned round) { recurse(round % 100); }).fallbacks == 0);
  CHECK(last_depth == 48);
}

TEST_CASE("recursion that unwinds and grows again, at any depth limit") {
  unsigned& limit = current_settings().depth;
  const unsigned usual = limit;
  for (const unsigned depth : {1U, 2U, 5U, 256U, usual}) {
    limit = depth;
    for (const unsigned deepest : {6U, 70U, 900U}) {
      const tallies seen = tally_of([&] { wanderer(depth, deepest, wanderer::leap::none).run(20000); });
      CHECK(seen.captures > 5000);
      CHECK(seen.fallbacks == 0);
    }
  }
}

TEST_CASE("recursion that is left by longjmp, an exception or a signal") {
  for (const auto kind : {wanderer::leap::long_jump, wanderer::leap::exception, wanderer::leap::signal}) {
    const tallies seen = tally_of([&] { wanderer(1, 60, kind).run(60000); });
    CHECK(seen.captures > 15000);
    CHECK((seen.fallbacks != 0) == (kind == wanderer::leap::signal));
  }
}

TEST_CASE("fibres that take turns, on stacks that others had before") {
  static wanderer* starting;
  static unsigned running;
  constexpr std::size_t size = 1 << 17;
  std::vector<char> stacks(3 * size);
  const tallies seen = tally_of([&] {
    for (unsigned round = 0; round < 10; ++round) {
      std::vector<wanderer> fibres;
      for (running = 0; running < 3; ++running) fibres.emplace_back(round * 3 + running, 60, wanderer::leap::fibre);
      for (unsigned turn = 0; running != 0; ++turn) {
        ucontext_t& context = (starting = &fibres[turn % 3])->context;
        if (turn < 3) {
          make_fibre(context, {&stacks[turn * size], 0, size - round % 2 * 4096}, [] {
            wanderer& own = *starting;
            own.run(3000);
            for (--running;;) switch_fibre(own.context, wanderer::home);
          });
        }
        switch_fibre(wanderer::home, context);
        if (turn % 2 == 0) compare_here();
      }
    }
  });
  CHECK(seen.captures > 25000);
  CHECK(seen.fallbacks == 0);
}

TEST_CASE("a frame too large for a step") {
  CHECK(repeatedly([](unsigned) { with_frame<1 << 20>(); }).captures == 1000);
}

TEST_CASE("a signal frame, on the thread's stack and on another") {
  std::vector<char> room(1 << 18);
  stack_t other{room.data(), 0, room.size()};
  sigaltstack(&other, nullptr);
  for (const int flags : {0, SA_ONSTACK}) {
    struct sigaction action {};
    action.sa_handler = [](int) { compare_here(); };
    action.sa_flags = flags;
    sigaction(SIGUSR1, &action, nullptr);
    CHECK(repeatedly([](unsigned) { std::raise(SIGUSR1); }).fallbacks == 1000);
    CHECK(last_depth > 6);
  }
  other.ss_flags = SS_DISABLE;
  sigaltstack(&other, nullptr);
}

TEST_CASE("a fibre, with nothing readable above its stack") {
  constexpr std::size_t size = 1 << 18, guard = 1 << 16;
  auto* pages =
      static_cast<char*>(mmap(nullptr, size + guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + size, guard, PROT_NONE);
  const auto once = [&](unsigned) {
    ucontext_t outer, fibre;
    getcontext(&fibre);
    fibre.uc_stack = {pages, 0, size};
    fibre.uc_link = &outer;
    makecontext(
        &fibre, [] { recurse(3); }, 0);
    swapcontext(&outer, &fibre);
  };
  const tallies seen = repeatedly(once);
  CHECK(seen.frames >= 5000);
  CHECK(seen.fallbacks == 0);
  munmap(pages, size + guard);
}

#ifdef __x86_64__
TEST_CASE("a fibre whose stack ends in a made-up address, where Boost would crash") {
  static stack_id captured;
  struct fibre {
    NOINLINE static void capture() {
      thread_state& own = *this_thread_state();
      captured = section(own).capture(own.home->wrapper_label, TENURE_DETAIL_CALLER());
    }
    NOINLINE static void body() {
      capture();
      std::longjmp(way_back, 1);
    }
  };
  static std::uintptr_t stack[8192];
  std::uintptr_t* top = stack + 8000 + (address_of(+stack) % 16 == 0 ? 1 : 0);
  SUBCASE("a pattern") { *top = 0xdeaddeaddeaddead; }
  SUBCASE("all ones") { *top = ~std::uintptr_t{0}; }
  SUBCASE("zero") { *top = 0; }
  if (setjmp(way_back) == 0) __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(fibre::body) : "memory");
  CHECK(the_registry()->stacks[captured].size() == 1);
}
#endif

TEST_CASE("a guess reads nothing past the first word that differs") {
  constexpr std::size_t half = 1 << 16;
  void* const pages = mmap(nullptr, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(static_cast<char*>(pages) + half, half, PROT_NONE);
  struct {
    stack_guess guess;
    four_reads reads;
  } stored{};
  stored.guess.sp = address_of(pages);
  for (const std::size_t offset : {std::size_t{8}, half, half + 8, half + 16})
    REQUIRE(stored.guess.add_read(address_of(pages) + offset, 1));
  CHECK_FALSE(stored.guess.reads_alike());
  munmap(pages, 2 * half);
}

TEST_CASE("a signal handler calls off a collection that has not begun, and waits for one that has") {
  static stack_store store;
  store.start(1);
  REQUIRE(store.announce_collection());
  CHECK(store.hold_off_collection());
  CHECK_FALSE(store.begin_collection(true));
  store.end_collection();

  REQUIRE(store.announce_collection());
  CHECK_FALSE(store.announce_collection());
  REQUIRE(store.begin_collection(true));
  CHECK_FALSE(store.hold_off_collection());
  store.sweep(0);
  store.end_collection();
  CHECK(store.hold_off_collection());
}

TEST_CASE("code without unwind data ends the stack") {
#ifdef _LIBCPP_VERSION
  constexpr long frames = 1;  // LLVM's unwinder drops the frame that it has no data for.
#else
  constexpr long frames = 2;
#endif
  CHECK(repeatedly([](unsigned) { call_without_tables(compare_here); }).frames == 1000 * frames);
}

TEST_CASE("the walk reads nothing above the stack that it is given") {
  struct probe {
    NOINLINE static void run() {
      const origin from = TENURE_DETAIL_CALLER();
      thread_state& own = *this_thread_state();
      // The same caller, as if it ran at the very top of a stack that ends at an unreadable page.
      auto* pages = static_cast<char*>(mmap(nullptr, 2 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
      mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
      capture_setting thread{own.store, {address_of(pages), address_of(pages) + (1 << 16)}, nullptr, false};
      auto& trail = *static_cast<stack_trail*>(map_pages(sizeof(stack_trail)));
      trail.begin(thread, own.home->wrapper_label, from.pc, thread.stack.end - 8, thread.stack.end, 48);
      CHECK(trail.result(*own.store) == capture_portably(*own.store, own.home->wrapper_label, from.pc, 48));
      munmap(pages, 2 << 16);
    }
  };
  probe::run();
}
