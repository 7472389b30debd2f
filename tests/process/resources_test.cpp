// Descriptors, streams, mappings, threads and keys.
#include <dirent.h>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <pty.h>
#include <pwd.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <tenure/detail/os/system.hpp>
#include <tenure/keep.hpp>

#include "leaking.hpp"

namespace {

using pair = std::array<int, 2>;

pair one(long descriptor) { return {static_cast<int>(descriptor), -1}; }

int null_device() {
  static const int descriptor = [] {
    const tenure::keep_scope keeping;
    return open("/dev/null", O_RDWR);
  }();
  return descriptor;
}

pair receive_descriptor() {
  pair ends{};
  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data());
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{nullptr, 0, nullptr, 0, control, sizeof control, 0};
  cmsghdr* part = CMSG_FIRSTHDR(&message);
  part->cmsg_len = CMSG_LEN(sizeof(int));
  part->cmsg_level = SOL_SOCKET;
  part->cmsg_type = SCM_RIGHTS;
  int descriptor = null_device();
  std::memcpy(CMSG_DATA(part), &descriptor, sizeof descriptor);
  sendmsg(ends[0], &message, 0);
  if (recvmsg(ends[1], &message, 0) != 0) std::abort();
  std::memcpy(&descriptor, CMSG_DATA(part), sizeof descriptor);
  close(ends[0]);
  close(ends[1]);
  return one(descriptor);
}

const struct {
  const char *symbol, *detail;
  pair (*make)();
} makers[] = {
    {"open", "/dev/zero", [] { return one(open("/dev/zero", O_RDONLY)); }},
    {"openat", "/dev/zero", [] { return one(openat(AT_FDCWD, "/dev/zero", O_RDONLY)); }},
    {"creat", "/dev/null", [] { return one(creat("/dev/null", 0600)); }},
    {"dup", "/dev/null", [] { return one(dup(null_device())); }},
    {"dup2", "/dev/null", [] { return one(dup2(null_device(), 500)); }},
    {"fcntl", "/dev/null", [] { return one(fcntl(null_device(), F_DUPFD_CLOEXEC, 100)); }},
    {"pipe", "pipe",
     [] {
       pair ends{};
       return pipe(ends.data()) == 0 ? ends : pair{};
     }},
    {"socketpair", "Unix socket",
     [] {
       pair ends{};
       return socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), ends;
     }},
    {"socket", "TCP socket", [] { return one(socket(AF_INET, SOCK_STREAM, 0)); }},
    {"recvmsg", "/dev/null", receive_descriptor},
    {"eventfd", "eventfd", [] { return one(eventfd(0, 0)); }},
    {"epoll_create1", "eventpoll", [] { return one(epoll_create1(0)); }},
    {"timerfd_create", "timerfd", [] { return one(timerfd_create(CLOCK_MONOTONIC, 0)); }},
    {"inotify_init1", "inotify", [] { return one(inotify_init1(0)); }},
    {"memfd_create", "/memfd:scratch", [] { return one(memfd_create("scratch", 0)); }},
    {"signalfd", "signalfd",
     [] {
       const sigset_t none{};
       return one(signalfd(-1, &none, 0));
     }},
    {"mkstemp", "/tmp/tenure-test-",
     [] {
       char path[] = "/tmp/tenure-test-XXXXXX";
       const int descriptor = mkstemp(path);
       return unlink(path), one(descriptor);
     }},
    {"syscall", "eventfd", [] { return one(syscall(SYS_eventfd2, 0, 0)); }},
    {"", "eventfd", [] { return one(tenure::detail::system_call(SYS_eventfd2, 0, 0)); }},  // No hook sees this.
};

void close_all(pair descriptors) {
  for (const int each : descriptors) close(each);
}

char* map_pages(std::size_t count) {
  return static_cast<char*>(mmap(nullptr, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

pthread_t start_thread(void* (*body)(void*), void* argument = nullptr) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, body, argument);
  return thread;
}

void* returns(void* argument) { return argument; }

}  // namespace

TEST_CASE("a descriptor from any call is caught with its path or type, and is silent once closed") {
  null_device();
  for (const auto& each : makers) {
    pair made{};
    CAPTURE(std::string(each.symbol));
    REQUIRE_ONE_FAILURE(leak, leaks_of([&] { made = each.make(); }));
    CHECK(leak.resource == tenure::resource_class::descriptor);
    CHECK((leak.stack.empty() ? "" : leak.stack[0].symbol) == each.symbol);
    CHECK(leak.detail.find(each.detail) == 0);
    CHECK(leak.size.count == (made[1] < 0 ? 1 : 2));
    close_all(made);
    CHECK_CLEAN(leaks_of([&] { close_all(each.make()); }));
  }
}

TEST_CASE("the kernel has the last word on what is open") {
  CHECK_CLEAN(leaks_of([] { tenure::detail::system_call(SYS_close, eventfd(0, 0)); }));
  CHECK_CLEAN(leaks_of([] { close_range(static_cast<unsigned>(dup2(null_device(), 600)), 700, 0); }));
  CHECK_CLEAN(leaks_of([] {
    const int other = open("/dev/null", O_RDWR);
    dup2(other, null_device());
    close(other);
  }));
  CHECK_CLEAN(leaks_of([] { getpwent(); }));  // glibc keeps the file open.
  endpwent();
}

TEST_CASE("a child of vfork closes only its own descriptors") {
  const int descriptor = eventfd(0, 0);
  CHECK_CLEAN(leaks_of([&] {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions, clang-analyzer-security.*)
    if (child == 0) _exit(close(descriptor));
    waitpid(child, nullptr, 0);
  }));
  close(descriptor);
}

TEST_CASE("a lost stream is one finding, with its buffer and descriptor") {
  static std::FILE* volatile reachable;
  const auto open_and_read = [] {
    std::FILE* file = std::fopen("/dev/zero", "r");
    return std::fgetc(file), file;
  };
  hidden lost;
  // The reachable one is newer, so it points at the lost one through glibc's list.
  REQUIRE_ONE_FAILURE(leak, leaks_of([&] {
                        lost = hidden(open_and_read());
                        reachable = open_and_read();
                      }));
  CHECK(leak.name == "FILE");
  CHECK(leak.detail == "/dev/zero");
  CHECK(leak.stack.at(0).symbol == "fopen");
  CHECK(leak.size.count == 1);
  CHECK(leak.held.size() == 1);
  std::fclose(lost.get<std::FILE>());
  std::fclose(reachable);
  reachable = nullptr;
  CHECK_CLEAN(leaks_of([&] { std::fclose(open_and_read()); }));
}

TEST_CASE("streams of every sort are caught") {
  static char text[] = "text";
  const struct {
    const char* name;
    void* (*make)();
  } streams[] = {
      {"DIR", []() -> void* { return opendir("/"); }},
      {"FILE", []() -> void* { return fdopen(dup(null_device()), "r"); }},
      {"FILE", []() -> void* { return std::tmpfile(); }},
      {"FILE", []() -> void* { return fmemopen(text, sizeof text, "r"); }},
      {"FILE", []() -> void* { return fopencookie(nullptr, "r", {}); }},
  };
  for (const auto& each : streams)
    on_clean_stack([&] {
      const auto release = [&](void* stream) {
        each.name[0] == 'D' ? closedir(static_cast<DIR*>(stream)) : std::fclose(static_cast<std::FILE*>(stream));
      };
      hidden stream;
      REQUIRE_ONE_FAILURE(leak, leaks_of([&] { stream = hidden(each.make()); }));
      CHECK(leak.name == each.name);
      release(stream.get());
      CHECK_CLEAN(leaks_of([&] { release(each.make()); }));
    });
}

TEST_CASE("mappings are followed through munmap and mremap") {
  hidden pages;
  SUBCASE("a hole in the middle leaves two") {
    REQUIRE_ONE_FAILURE(
        leak, leaks_of([&] { munmap((pages = hidden(map_pages(10))).get<char>() + 2 * 4096, 3 * 4096 - 7); }));
    CHECK(leak.resource == tenure::resource_class::mapping);
    CHECK(leak.size.count == 2);
    CHECK(leak.size.bytes == 7 * 4096);
    munmap(pages.get(), 2 * 4096);
    munmap(pages.get<char>() + 5 * 4096, 5 * 4096);
  }
  SUBCASE("mremap moves the record") {
    REQUIRE_ONE_FAILURE(leak,
                        leaks_of([&] { pages = hidden(mremap(map_pages(1), 4096, 900 * 4096, MREMAP_MAYMOVE)); }));
    CHECK(leak.size.bytes == 900 * 4096);
    munmap(pages.get(), 900 * 4096);
    CHECK_CLEAN(leaks_of([] { munmap(mremap(map_pages(9), 9 * 4096, 4096, 0), 4096); }));
  }
  SUBCASE("a fixed mapping inside a reservation is held by the pointer to the whole") {
    static char* volatile whole;
    CHECK_CLEAN(leaks_of([] {
      whole = map_pages(8);
      escape(mmap(whole + 4096, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    }));
    munmap(whole, 8 * 4096);
    whole = nullptr;
  }
  SUBCASE("a lost mapping holds its blocks") {
    REQUIRE_ONE_FAILURE(leak, leaks_of([] { *reinterpret_cast<void**>(map_pages(1)) = std::malloc(33); }));
    CHECK(leak.held.at(0).size.bytes == 33);
  }
}

TEST_CASE("a thread that ended unjoined fails, however it ended, and its result stays reachable") {
  void* (*const bodies[])(void*) = {returns, [](void* argument) -> void* { pthread_exit(argument); }};
  for (const auto body : bodies) {
    pthread_t thread{};
    REQUIRE_ONE_FAILURE(leak, leaks_of([&] { thread = start_thread(body, std::malloc(8)); }));
    CHECK(leak.detail == "ended without being joined");
    CHECK(passes_through(leak.stack, "start_thread"));
    void* result = nullptr;
    pthread_join(thread, &result);
    std::free(result);
    CHECK_CLEAN(leaks_of([&] { pthread_join(start_thread(body), nullptr); }));
    CHECK_CLEAN(leaks_of([&] { pthread_detach(start_thread(body)); }));
  }
  CHECK_CLEAN(leaks_of([] { start_thread([](void*) -> void* { return pthread_detach(pthread_self()), nullptr; }); }));
}

TEST_CASE("a result that the joiner drops is lost") {
  REQUIRE_ONE_FAILURE(leak, leaks_of([] { pthread_join(start_thread(returns, std::malloc(17)), nullptr); }));
  CHECK(leak.size.bytes == 17);
}

TEST_CASE("a thread that outlasts its scope fails, but a cancelled or C11 one is followed to its end") {
  pthread_t thread{};
  const auto sleeps = [](void*) -> void* {
    for (;;) pause();
  };
  REQUIRE_ONE_FAILURE(leak, leaks_of([&] { thread = start_thread(sleeps); }));
  CHECK(leak.detail == "still running");
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
  CHECK_CLEAN(leaks_of([&] {
    pthread_cancel(thread = start_thread(sleeps));
    pthread_join(thread, nullptr);
  }));

  thrd_t other{};
  REQUIRE_ONE_FAILURE(c11_leak, leaks_of([&] {
                        thrd_create(
                            &other, [](void*) { return -7; }, nullptr);
                      }));
  CHECK(c11_leak.stack.at(0).symbol == "thrd_create");
  int result = 0;
  thrd_join(other, &result);
  CHECK(result == -7);
}

TEST_CASE("a key is listed, and its destructor may allocate, free and keep") {
  static pthread_key_t key;
  const tenure::report listed = leaks_of([] {
    pthread_key_create(&key, [](void* value) {
      const tenure::keep_scope keeping;
      escape(std::malloc(5));
      std::free(value);
    });
    pthread_join(start_thread([](void*) -> void* { return pthread_setspecific(key, std::malloc(8)), nullptr; }),
                 nullptr);
  });
  CHECK(listed.clean());
  REQUIRE(listed.findings.size() == 1);
  CHECK(listed.findings[0].resource == tenure::resource_class::key);
  pthread_key_delete(key);
  CHECK(leaks_of([] { pthread_key_create(&key, nullptr), pthread_key_delete(key); }).findings.empty());
}
