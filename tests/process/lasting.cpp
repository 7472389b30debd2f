// Threads and descriptors that outlive the test that made them. test_lasting.py runs these in many orders.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <tenure/keep.hpp>
#include <thread>
#include <utility>

#include "leaking.hpp"

extern "C" {
void use_default_context();
void use_static_context();
int open_for_caller();
}

namespace {

bool is_fixed() { return std::getenv("FIXED") != nullptr; }

[[noreturn]] void idle() {
  for (;;) pause();
}
void* idle_routine(void* /*unused*/) { idle(); }

class pool {
 public:
  pool() = default;
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  ~pool() {
    stop_.set_value();
    worker_.join();
  }

 private:
  std::promise<void> stop_;
  std::future<void> stopped_ = stop_.get_future();
  std::thread worker_{[this] { stopped_.wait(); }};
};

class source {
 public:
  NOINLINE source() : descriptor_(open("/dev/zero", O_RDONLY)) {}
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  ~source() { close(descriptor_); }

 private:
  int descriptor_;
};

struct scheduler {
  bool started = false;

  void serve() const {
    while (started) pause();
  }
  void schedule(bool remembers = true) {
    if (std::exchange(started, true) && remembers) return;
    std::thread{&scheduler::serve, this}.detach();
  }
};

scheduler default_scheduler, forgetful_scheduler;
std::shared_ptr<pool> registered_pool, replaced_pool;
std::vector<std::unique_ptr<pool>> every_pool;
std::unique_ptr<source> registered_source;
pthread_t timer_thread;
sem_t work;
int log_descriptor = -1, reopened_descriptor = -1;
int last_number = 0;
std::optional<source> optional_source;

struct adopted_descriptor {
  int number;
};
adopted_descriptor* adopted = nullptr;

struct services {
  std::unique_ptr<pool> network, disk;
};
services& all_services() {
  static auto* const all = new services;
  return *all;
}

// These go on naming what has been released.
int closed_descriptor = -1;
pthread_t joined_thread;

NOINLINE void use_and_close() {
  closed_descriptor = open("/dev/null", O_RDONLY);
  close(escape(&closed_descriptor)[0]);
}

void use_static_pool() { static const pool shared; }

void reopen() {
  if (is_fixed() && reopened_descriptor >= 0) close(reopened_descriptor);
  reopened_descriptor = open("/dev/null", O_RDONLY);
}

void add_pool() {
  if (is_fixed()) every_pool.clear();
  every_pool.reserve(8);
  every_pool.push_back(std::make_unique<pool>());
}

void fail_to_set_up() {
  struct connection {
    connection() {
      const int descriptor = open("/dev/null", O_RDONLY);
      if (is_fixed()) close(descriptor);
      throw std::runtime_error("refused");
    }
  };
  CHECK_THROWS([] { static const connection shared; }());
}

/// Set-up that leaks, in whichever test comes first.
NOINLINE void load_tables() {
  static bool loaded = false;
  if (!std::exchange(loaded, true) || std::getenv("RELOAD") != nullptr) escape(std::malloc(4321));
}

// A finding's id has its callers' names. Each does something after the call, which is otherwise a jump.
NOINLINE int parse() { return load_tables(), 1; }
NOINLINE int render() { return load_tables(), 2; }
NOINLINE int print() { return load_tables(), 3; }

}  // namespace

TEST_CASE("lasting: static pool") { use_static_pool(); }
TEST_CASE("lasting: static pool, again") { use_static_pool(); }
TEST_CASE("lasting: static descriptor") { static const source shared; }
TEST_CASE("lasting: call_once") {
  static std::once_flag once;
  std::call_once(once, [] { std::thread{idle}.detach(); });
}
TEST_CASE("lasting: pthread_once") {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { REQUIRE(open("/dev/null", O_RDONLY) >= 0); });
}
TEST_CASE("lasting: a worker of a global") { default_scheduler.schedule(); }
TEST_CASE("lasting: a worker of a global, again") { default_scheduler.schedule(); }
TEST_CASE("lasting: a pool that a global holds") { registered_pool = std::make_shared<pool>(); }
TEST_CASE("lasting: a pool that is replaced") { replaced_pool = std::make_shared<pool>(); }
TEST_CASE("lasting: a pool that is replaced, again") { replaced_pool = std::make_shared<pool>(); }
TEST_CASE("lasting: a thread whose handle is global") {
  REQUIRE(pthread_create(&timer_thread, nullptr, idle_routine, nullptr) == 0);
  pthread_detach(timer_thread);
}
TEST_CASE("lasting: a thread that waits on a global") {
  sem_init(&work, 0, 0);
  std::thread{[] {
    for (;;) sem_wait(&work);
  }}.detach();
}
TEST_CASE("lasting: a descriptor in what a global holds") { registered_source = std::make_unique<source>(); }
TEST_CASE("lasting: a descriptor in a global") { log_descriptor = open("/dev/null", O_WRONLY); }
TEST_CASE("lasting: a descriptor in a std::optional") { escape(&optional_source)->emplace(); }
TEST_CASE("lasting: a descriptor whose holder comes after it") {
  const int opened = open("/dev/null", O_RDONLY);
  *escape(&adopted) = new adopted_descriptor{opened};
}
TEST_CASE("lasting: one pool of a singleton") { all_services().network = std::make_unique<pool>(); }
TEST_CASE("lasting: another pool of that singleton") { all_services().disk = std::make_unique<pool>(); }
TEST_CASE("lasting: a library's descriptor") { use_default_context(); }
TEST_CASE("lasting: a library's static descriptor") { use_static_context(); }

TEST_CASE("kept: descriptor") {
  CHECK(tenure::keep(open("/dev/null", O_RDONLY)) >= 0);
  const int named = open("/dev/null", O_RDONLY);
  tenure::keep(named);
}

TEST_CASE("leaked: thread") {
  std::thread worker{[state = std::make_unique<int>()] {
    if (!is_fixed()) idle();
  }};
  is_fixed() ? worker.join() : worker.detach();
}
TEST_CASE("leaked: pool") {
  const auto* const lost = escape(new pool);
  if (is_fixed()) delete lost;
}
TEST_CASE("leaked: descriptor whose number a global has") {
  last_number = open("/dev/null", O_RDONLY);
  if (is_fixed()) close(last_number);
}
TEST_CASE("leaked: descriptor from a library") {
  const int opened = open_for_caller();
  if (is_fixed()) close(opened);
}
TEST_CASE("leaked: descriptor after set-up") {
  static const std::string name = "/dev/null";
  const int opened = open(name.c_str(), O_RDONLY);
  if (is_fixed()) close(opened);
}
TEST_CASE("leaked: descriptor in a task") {
  // The library runs a task inside a call_once.
  const int opened = std::async(std::launch::async, [] { return open("/dev/null", O_RDONLY); }).get();
  if (is_fixed()) close(opened);
}
TEST_CASE("leaked: descriptor with the number of a kept one") {
  close(tenure::keep(open("/dev/null", O_RDONLY)));
  const int opened = open("/dev/null", O_RDONLY);
  if (is_fixed()) close(opened);
}

TEST_CASE("leaked: descriptor with the number of a closed global one") {
  use_and_close();
  const int opened = open("/dev/null", O_RDONLY);
  if (is_fixed()) close(opened);
}
TEST_CASE("leaked: thread with the id of a joined global one") {
  const auto brief = [](void* nothing) { return nothing; };
  REQUIRE(pthread_create(&joined_thread, nullptr, brief, nullptr) == 0);
  pthread_join(joined_thread, nullptr);
  pthread_t second;
  REQUIRE(pthread_create(&second, nullptr, is_fixed() ? +brief : idle_routine, nullptr) == 0);
  if (is_fixed()) pthread_join(second, nullptr);
}
TEST_CASE("leaked: thread that points where a global's block is by now") {
  static void* volatile later = nullptr;
  void* const first = escape(std::malloc(700));
  std::thread worker{[first] {
    if (escape(first) != nullptr && !is_fixed()) idle();
  }};
  is_fixed() ? worker.join() : worker.detach();
  std::free(first);
  later = std::malloc(700);
  CHECK(later != nullptr);
}
TEST_CASE("leaked: thread that is stuck on a global mutex") {
  static std::mutex lock;
  lock.lock();
  std::thread worker{[] { const std::lock_guard held(lock); }};
  if (is_fixed()) lock.unlock();
  is_fixed() ? worker.join() : worker.detach();
}

TEST_CASE("restarted: first") { forgetful_scheduler.schedule(is_fixed()); }
TEST_CASE("restarted: second") { forgetful_scheduler.schedule(is_fixed()); }
TEST_CASE("reopened: first") { reopen(); }
TEST_CASE("reopened: second") { reopen(); }
TEST_CASE("collected: first") { add_pool(); }
TEST_CASE("collected: second") { add_pool(); }
TEST_CASE("retried: first") { fail_to_set_up(); }
TEST_CASE("retried: second") { fail_to_set_up(); }

TEST_CASE("tables: first") { parse(); }
TEST_CASE("tables: second") { render(); }
TEST_CASE("tables: third") { print(); }
