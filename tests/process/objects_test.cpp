// Child processes, timers, inotify watches, library handles and the System V objects.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pty.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <tenure/growth.hpp>
#include <tenure/keep.hpp>
#include <tenure/kinds/library.hpp>

#include "leaking.hpp"

namespace {

/// Acquires one, and returns what the program would keep of it.
using value = std::intptr_t;
struct object_case {
  const char* name;
  value (*acquire)();
  void (*release)(value);
};

template <class T>
T* as_pointer(value kept) {
  return reinterpret_cast<T*>(kept);
}

void wait_for(value child) { REQUIRE(waitpid(static_cast<pid_t>(child), nullptr, 0) == child); }

NOINLINE value make_by_fork() {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  return child;
}

NOINLINE value make_by_vfork() {
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child == 0) _exit(0);
  return child;
}

NOINLINE value make_by_spawn() {
  pid_t child = 0;
  std::string name = "true";
  char* const words[] = {name.data(), nullptr};
  REQUIRE(posix_spawnp(&child, "true", nullptr, nullptr, words, environ) == 0);
  return child;
}

NOINLINE value make_by_forkpty() {
  int terminal = -1;
  const pid_t child = forkpty(&terminal, nullptr, nullptr, nullptr);
  if (child == 0) _exit(0);
  close(terminal);
  return child;
}

template <int Notify>
NOINLINE value make_timer() {
  sigevent event{};
  event.sigev_notify = Notify;
  event.sigev_notify_function = [](sigval) {};
  timer_t timer{};
  REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  return reinterpret_cast<value>(timer);
}
void delete_timer(value timer) { REQUIRE(timer_delete(as_pointer<void>(timer)) == 0); }

NOINLINE value make_attachment() {
  const int segment = shmget(IPC_PRIVATE, 8192, 0600);
  void* const pages = shmat(segment, nullptr, 0);
  shmctl(segment, IPC_RMID, nullptr);
  return reinterpret_cast<value>(pages);
}

int watcher() {
  static const int descriptor = inotify_init1(IN_CLOEXEC);
  return descriptor;
}

/// Each is on another file, since a second watch on one is the first again.
NOINLINE value make_watch() {
  static const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator("/usr/include"), {});
  static std::size_t next = 0;
  const int watch = inotify_add_watch(watcher(), files[next++ % files.size()].c_str(), IN_MODIFY | IN_DONT_FOLLOW);
  REQUIRE(watch >= 0);
  return watch;
}

NOINLINE value make_library() { return reinterpret_cast<value>(escape(dlopen("libz.so.1", RTLD_LAZY))); }
void close_library(value handle) { REQUIRE(dlclose(as_pointer<void>(handle)) == 0); }

NOINLINE value make_semaphore() {
  const std::string name = "/tenure-test-" + std::to_string(getpid());
  sem_t* const opened = sem_open(name.c_str(), O_CREAT, 0600, 0);
  sem_unlink(name.c_str());
  return reinterpret_cast<value>(opened);
}

NOINLINE value make_segment() { return shmget(IPC_PRIVATE, 4096, 0600) + value{}; }
NOINLINE value make_semaphore_set() { return semget(IPC_PRIVATE, 1, 0600) + value{}; }
NOINLINE value make_queue() { return msgget(IPC_PRIVATE, 0600) + value{}; }

constexpr object_case objects[] = {
    {"child process", make_by_fork, wait_for},
    {"child process", make_by_vfork, wait_for},
    {"child process", make_by_spawn, wait_for},
    {"child process", make_by_forkpty, wait_for},
    {"timer", make_timer<SIGEV_NONE>, delete_timer},
    {"timer", make_timer<SIGEV_THREAD>, delete_timer},
    {"shared memory attachment", make_attachment, [](value pages) { shmdt(as_pointer<void>(pages)); }},
    {"inotify watch", make_watch, [](value watch) { inotify_rm_watch(watcher(), static_cast<int>(watch)); }},
    {"library handle", make_library, close_library},
    {"named semaphore", make_semaphore, [](value opened) { sem_close(as_pointer<sem_t>(opened)); }},
    {"System V segment", make_segment, [](value id) { shmctl(static_cast<int>(id), IPC_RMID, nullptr); }},
    {"System V semaphore set", make_semaphore_set, [](value id) { semctl(static_cast<int>(id), 0, IPC_RMID); }},
    {"System V queue", make_queue, [](value id) { msgctl(static_cast<int>(id), IPC_RMID, nullptr); }},
};

/// Releases in the end what a case has leaked, and keeps it where no scan sees it.
class leftovers {
 public:
  explicit leftovers(const object_case& sort) : sort_(sort) {
    values_.reserve(4096);
    sort.release(sort.acquire());  // Its set-up.
  }
  leftovers(const leftovers&) = delete;
  leftovers& operator=(const leftovers&) = delete;
  ~leftovers() {
    for (const value each : values_) sort_.release(~each);
  }

  void leak() { values_.push_back(~sort_.acquire()); }

 private:
  const object_case& sort_;
  std::vector<value> values_;
};

template <class Body>
tenure::report objects_left_by(Body body) {
  tenure::report left = leaks_of(body);
#if !__GLIBC_PREREQ(2, 34)  // There a timer is a block too, which is lost with it.
  for (tenure::finding& each : left.findings) each.fails = each.fails && !passes_through(each.stack, "malloc");
#endif
  return left;
}

}  // namespace

TEST_CASE("each system object fails the scope that leaves it, and its twin passes") {
  for (const object_case& each : objects) {
    INFO(std::string(each.name));
    leftovers left(each);
    CHECK_CLEAN(leaks_of([&] { each.release(each.acquire()); }));
    REQUIRE_ONE_FAILURE(found, objects_left_by([&] { left.leak(); }));
    CHECK(found.name == each.name);
    CHECK(found.resource == tenure::resource_class::key);
    CHECK(found.stack[found.lead].function.find("make_") != std::string::npos);
    CHECK_CLEAN(leaks_of([&] {
      const tenure::keep_scope kept;
      left.leak();
    }));
  }
}

TEST_CASE("each system object fails check_growth when it grows, and its twin passes") {
  tenure::growth_options briefly;
  briefly.min_cycles = 8;
  briefly.max_cycles = 24;
  for (const object_case& each : objects) {
    INFO(std::string(each.name));
    leftovers left(each);
    CHECK_CLEAN(tenure::check_growth([&] { each.release(each.acquire()); }, briefly));
    REQUIRE_ONE_FAILURE(found, tenure::check_growth([&] { left.leak(); }, briefly));
    CHECK(found.name == each.name);
    CHECK(found.count_per_cycle == 1);
  }
}

TEST_CASE("check_growth ends before the system runs out of an object") {
  leftovers left(objects[std::size(objects) - 1]);
  const tenure::report grown = tenure::check_growth([&] { left.leak(); });
  CHECK(grown.verdict() == tenure::verdict::failed);
  CHECK(grown.cycles < 300);
  CHECK(tenure::to_string(grown).find("would have run out of System V queues") != std::string::npos);
}

TEST_CASE("a leak that levels off because the system has no more is growth") {
  const rlimit eight_queues{8 * 1024, 8 * 1024};
  setrlimit(RLIMIT_MSGQUEUE, &eight_queues);
  const std::string name = "/tenure-test-" + std::to_string(getpid());
  for (const bool is_fixed : {true, false}) {
    const tenure::report grown = tenure::check_growth([&] {
      mq_attr small{0, 1, 512, 0, {}};
      const mqd_t queue = mq_open(name.c_str(), O_CREAT | O_RDWR, 0600, &small);
      mq_unlink(name.c_str());
      if (is_fixed) mq_close(queue);
    });
    CHECK_MESSAGE(grown.verdict() == (is_fixed ? tenure::verdict::clean : tenure::verdict::failed),
                  tenure::to_string(grown));
  }
}

TEST_CASE("the first timer, whose id is 0, is held by no global that is 0") {
  static std::array<int, 4> zeros;
  REQUIRE_ONE_FAILURE(found, objects_left_by([] {
                        int* volatile near = zeros.data();
                        make_timer<SIGEV_NONE>();
                        escape(+near);
                      }));
  CHECK(found.name == "timer");
  CHECK_CLEAN(leaks_of([] { munmap(as_pointer<void>(make_attachment()), 8192); }));
}

TEST_CASE("a child is told from a zombie, and one that the kernel reaps is no leak") {
  pid_t child = 0;
  const auto idle = [&] {
    if ((child = fork()) == 0) _exit(static_cast<int>(sleep(60)));
  };
  REQUIRE_ONE_FAILURE(running, leaks_of(idle));
  CHECK(running.detail == "still running");
  kill(child, SIGKILL);
  wait_for(child);
  REQUIRE_ONE_FAILURE(ended, leaks_of([&] {
                        siginfo_t how{};
                        waitid(P_PID, static_cast<id_t>(make_by_fork()), &how, WEXITED | WNOWAIT);
                      }));
  CHECK(ended.detail == "ended without being waited for");
  wait(nullptr);
  std::signal(SIGCHLD, SIG_IGN);
  CHECK_CLEAN(leaks_of(make_by_fork));
}

TEST_CASE("a watch that has gone with its file or its descriptor is no leak, nor is one that is added again") {
  const int first = inotify_add_watch(watcher(), "/usr", IN_MODIFY);
  CHECK_CLEAN(leaks_of([&] { CHECK(inotify_add_watch(watcher(), "/usr", IN_CREATE) == first); }));
  CHECK_CLEAN(leaks_of([] {
    char path[] = "/tmp/tenure-watch-XXXXXX";
    close(mkstemp(path));
    CHECK(inotify_add_watch(watcher(), path, IN_MODIFY) >= 0);
    unlink(path);
  }));
  int own = -1;
  const auto watch_apart = [&] { CHECK(inotify_add_watch(own = inotify_init(), "/usr", IN_MODIFY) >= 0); };
  CHECK_CLEAN(leaks_of([&] { watch_apart(), close(own); }));
  REQUIRE_ONE_FAILURE(found, leaks_of(watch_apart));
  CHECK(found.name == "descriptor");
}

TEST_CASE("hundreds of watches are all found in the kernel's list") {
  const std::string folder = "/tmp/tenure-watches-" + std::to_string(getpid());
  for (int i = 0; i < 600; ++i) std::filesystem::create_directories(folder + '/' + std::to_string(i));
  watcher();
  const tenure::report left = leaks_of([&] {
    for (const auto& each : std::filesystem::directory_iterator(folder))
      inotify_add_watch(watcher(), each.path().c_str(), IN_MODIFY);
  });
  std::filesystem::remove_all(folder);
  REQUIRE_ONE_FAILURE(found, left);
  CHECK(found.size.count == 600);
}

TEST_CASE("a dlopen that fails or only asks is no leak, and any name closes a library") {
  CHECK_CLEAN(leaks_of([] {
    CHECK(dlopen("libtenure-missing.so", RTLD_NOW) == nullptr);
    CHECK(std::string(dlerror()).find("libtenure-missing.so") != std::string::npos);
    CHECK(dlopen("libz.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr);
    CHECK(dlopen(nullptr, RTLD_NOW) != nullptr);
    CHECK(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD) != nullptr);
    void* const by_name = as_pointer<void>(make_library());
    Dl_info found{};
    REQUIRE(dladdr(dlsym(by_name, "deflate"), &found) != 0);
    void* const by_path = dlopen(found.dli_fname, RTLD_NOW);
    dlclose(by_name);
    dlclose(by_path);
  }));
}

TEST_CASE("dlopen still searches as its caller would") {
  const tenure::handle<tenure::kinds::library> opener(dlopen("$ORIGIN/opener/libopener.so", RTLD_NOW));
  REQUIRE(opener);
  const auto open = reinterpret_cast<void* (*)(const char*)>(dlsym(opener.get(), "open_library"));
  CHECK(dlopen("libdeep_plugin.so", RTLD_NOW) == nullptr);
  REQUIRE_ONE_FAILURE(found, leaks_of([&] { CHECK((open("libdeep_plugin.so") != nullptr)); }));
  CHECK(found.detail == "libdeep_plugin.so");
  CHECK(passes_through(found.stack, "open_library"));
}

TEST_CASE("a system object that serves the whole process is only listed, until there is another") {
  [[maybe_unused]] static volatile value library;
  [[maybe_unused]] static volatile pid_t helper;
  const auto open_both = [] {
    library = make_library();
    helper = static_cast<pid_t>(make_by_fork());
  };
  const tenure::report first = leaks_of(open_both);
  CHECK_CLEAN(first);
  CHECK(first.findings.size() == 2);
  CHECK(failures(leaks_of(open_both)).size() == 2);
  CHECK_CLEAN(leaks_of([] { [[maybe_unused]] static const value timer = make_timer<SIGEV_NONE>(); }));
  CHECK_CLEAN(leaks_of([] { tenure::keep(dlopen("libm.so.6", RTLD_NOW)); }));
}

TEST_CASE("a wrapped system object counts once") {
  using library = tenure::handle<tenure::kinds::library>;
  REQUIRE_ONE_FAILURE(found, leaks_of([] { escape(new library(as_pointer<void>(make_library()))); }));
  CHECK(found.held.size() == 1);
  CHECK(tenure::to_string(found_report).find("library handle") == std::string::npos);
}
