// The shipped kinds, on the real system.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <atomic>
#include <cstring>
#include <tenure/kinds/addresses.hpp>
#include <tenure/kinds/attachment.hpp>
#include <tenure/kinds/child.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/kinds/directory.hpp>
#include <tenure/kinds/file.hpp>
#include <tenure/kinds/library.hpp>
#include <tenure/kinds/mapping.hpp>
#include <tenure/kinds/memory.hpp>
#include <tenure/kinds/message_queue.hpp>
#include <tenure/kinds/pthread.hpp>
#include <tenure/kinds/semaphore.hpp>
#include <tenure/kinds/system_v.hpp>
#include <tenure/kinds/timer.hpp>
#include <tenure/kinds/watch.hpp>
#include <thread>

#include "watch.hpp"

namespace {

namespace kinds = tenure::kinds;
using descriptor = tenure::handle<kinds::descriptor>;
using file = tenure::handle<kinds::file>;

bool is_open(int number) { return fcntl(number, F_GETFD) != -1; }

TEST_CASE_FIXTURE(watch, "descriptor 0 is a descriptor, and no negative number is") {
  const descriptor saved{dup(0)};
  {
    const descriptor source{open("/dev/null", O_RDONLY)};
    const descriptor zero{dup2(source.get(), 0)};
    CHECK(zero == 0);
    CHECK(zero);
  }
  CHECK(!is_open(0));
  if (saved) dup2(saved.get(), 0);
  CHECK(!descriptor{-ENOENT});
}

TEST_CASE_FIXTURE(watch, "threads reuse descriptor numbers and addresses with no false report") {
  std::atomic<int> failures{0};
  std::thread threads[4];
  for (std::thread& each : threads) {
    each = std::thread{[&] {
      for (int round = 0; round < 1000; ++round) {
        descriptor opened{open("/dev/null", O_RDONLY)};
        descriptor moved = std::move(opened);
        tenure::handle<kinds::memory<>> block;
        if (posix_memalign(block.out(), 16, 32) != 0 || !moved) ++failures;
        block.reset(block.release_to([](void* old) { return std::realloc(old, 4096); }, tenure::nonzero_is_success));
        if (round % 2 == 0 && moved.close() != 0) ++failures;
      }
    }};
  }
  for (std::thread& each : threads) each.join();
  CHECK(failures == 0);
}

TEST_CASE_FIXTURE(watch, "a real descriptor adopted twice shows both stacks, and its second close fails") {
  const close_failures failures;
  {
    const descriptor first{open("/dev/null", O_RDONLY)};
    const descriptor second{first.get()};
  }
  REQUIRE(failures.seen.size() == 1);
  CHECK(failures.seen[0].error == EBADF);
  CHECK(misused_once("descriptor"));
}

TEST_CASE_FIXTURE(watch, "fdopen takes a descriptor only if it succeeds") {
  descriptor source{open("/dev/null", O_RDONLY)};
  const int number = source.get();
  file stream{source.release_to([](int given) { return fdopen(given, "?"); }, tenure::nonzero_is_success)};
  CHECK((!stream && source));
  stream.reset(source.release_to([](int given) { return fdopen(given, "r"); }, tenure::nonzero_is_success));
  CHECK((stream && !source));
  CHECK(live("FILE") == 1);
  CHECK(stream.close() == 0);
  CHECK(!is_open(number));
}

TEST_CASE_FIXTURE(watch, "data that a destructor cannot write reaches the handler") {
  const close_failures failures;
  {
    const file full{std::fopen("/dev/full", "w")};
    REQUIRE(full);
    std::fputs("lost", full.get());
  }
  REQUIRE(failures.seen.size() == 1);
  CHECK(failures.seen[0].error == ENOSPC);
}

TEST_CASE_FIXTURE(watch, "getline grows a buffer through inout") {
  std::string text = "short\n" + std::string(5000, 'x');
  const file stream{fmemopen(text.data(), text.size(), "r")};
  tenure::handle<kinds::memory<char>> line;
  std::size_t size = 0;
  CHECK(getline(line.inout(), &size, stream.get()) == 6);
  CHECK(getline(line.inout(), &size, stream.get()) == 5000);
  CHECK(live("malloc memory") == 1);
}

TEST_CASE_FIXTURE(watch, "a mapping is unmapped, and MAP_FAILED is empty") {
  using mapping = tenure::handle<kinds::mapping>;
  CHECK(!mapping{{mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE, -1, 0), 4096}});
  mapping pages{{mmap(nullptr, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192}};
  void* address = pages->address;
  CHECK(live("mapping") == 1);
  CHECK(msync(address, 8192, MS_ASYNC) == 0);
  CHECK(pages.close() == 0);
  CHECK(msync(address, 8192, MS_ASYNC) == -1);
}

TEST_CASE_FIXTURE(watch, "directories, address lists and libraries") {
  const tenure::handle<kinds::directory> root{opendir("/")};
  const tenure::handle<DIR*, closedir> short_root{opendir("/")};
  CHECK(live("DIR") == 2);

  addrinfo numeric{};
  numeric.ai_flags = AI_NUMERICHOST;
  tenure::handle<kinds::addresses> found;
  CHECK(found.init("no number", nullptr, &numeric) == EAI_NONAME);
  CHECK(found.init("127.0.0.1", nullptr, &numeric) == 0);
  CHECK(found->ai_family == AF_INET);
  CHECK(live("addrinfo") == 1);

  const tenure::handle<kinds::library> first{dlopen(nullptr, RTLD_NOW)}, second{dlopen(nullptr, RTLD_NOW)};
  CHECK(first == second);
  CHECK(live("dlopen library") == 2);
}

using child = tenure::handle<kinds::child>;

TEST_CASE_FIXTURE(watch, "closing a child waits for it through a signal, and gives its status") {
  static int gate[2];
  REQUIRE(pipe(gate) == 0);
  child started{fork()};
  if (!started) {
    char key = 0;
    _exit(read(gate[0], &key, 1) == 1 ? 7 : 1);
  }
  CHECK(live("child process") == 1);

  // The child ends only after a signal, which comes without SA_RESTART.
  struct sigaction opening = {}, previous = {};
  opening.sa_handler = [](int /*signal*/) { static_cast<void>(write(gate[1], "x", 1) == 1); };
  sigaction(SIGALRM, &opening, &previous);
  const itimerval soon{{}, {0, 20000}};
  setitimer(ITIMER_REAL, &soon, nullptr);
  const pid_t id = started.get();
  const int status = started.close();
  sigaction(SIGALRM, &previous, nullptr);
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 7));
  CHECK(child{id}.close() == -1);
  CHECK((!child{0} && !child{-1}));
  for (const int end : gate) close(end);
}

TEST_CASE_FIXTURE(watch, "a timer is deleted") {
  sigevent silent{};
  silent.sigev_notify = SIGEV_NONE;
  tenure::optional_owner<kinds::timer> timer;
  CHECK(timer.init(12345, &silent) == -1);
  REQUIRE(timer.init(CLOCK_MONOTONIC, &silent) == 0);
  CHECK(live("timer") == 1);
  const timer_t id = *timer;
  itimerspec left{};
  CHECK(timer_gettime(id, &left) == 0);
  CHECK(timer.close() == 0);
  CHECK(timer_gettime(id, &left) == -1);
}

TEST_CASE_FIXTURE(watch, "a watch belongs to its descriptor, and may have been dropped by the kernel") {
  using file_watch = tenure::handle<kinds::watch>;
  char path[] = "/tmp/tenure-watch-XXXXXX";
  REQUIRE(descriptor{mkstemp(path)});
  const descriptor first{inotify_init()}, second{inotify_init()};
  const auto add = [&](const descriptor& to) {
    return file_watch{{to.get(), inotify_add_watch(to.get(), path, IN_OPEN)}};
  };
  file_watch removed = add(first), dropped = add(second);
  CHECK(removed->number == dropped->number);
  CHECK(live("inotify watch") == 2);
  const kinds::watch::value_type was = removed.get();
  CHECK(removed.close() == 0);
  CHECK(inotify_rm_watch(was.descriptor, was.number) == -1);
  unlink(path);
  CHECK(dropped.close() == 0);
  CHECK(!add(first));
  CHECK(file_watch{{1 << 20, 1}}.close() == -1);
}

TEST_CASE_FIXTURE(watch, "named semaphores and message queues") {
  using semaphore = tenure::handle<kinds::semaphore>;
  using message_queue = tenure::handle<kinds::message_queue>;
  const std::string name = "/tenure-kinds-" + std::to_string(getpid());
  CHECK(!semaphore{sem_open(name.c_str(), 0)});
  semaphore first{sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0)};
  const semaphore second{sem_open(name.c_str(), 0)};
  sem_unlink(name.c_str());
  CHECK(first == second);
  CHECK(live("named semaphore") == 2);
  CHECK(first.close() == 0);
  CHECK(sem_post(second.get()) == 0);

  CHECK(!message_queue{mq_open(name.c_str(), O_RDWR)});
  message_queue queue{mq_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600, nullptr)};
  mq_unlink(name.c_str());
  CHECK(live("message queue") == 1);
  const mqd_t number = queue.get();
  CHECK(queue.close() == 0);
  CHECK(!is_open(number));
}

TEST_CASE_FIXTURE(watch, "System V objects are removed, and an attachment outlasts its segment") {
  using attachment = tenure::handle<kinds::attachment>;
  tenure::handle<kinds::segment> segment{shmget(IPC_PRIVATE, 4096, 0600)};
  tenure::handle<kinds::semaphore_set> set{semget(IPC_PRIVATE, 1, 0600)};
  tenure::handle<kinds::queue> queue{msgget(IPC_PRIVATE, 0600)};
  attachment attached{shmat(segment.get(), nullptr, 0)};
  for (const char* name : {"System V segment", "System V semaphore set", "System V queue", "System V attachment"})
    CHECK(live(name) == 1);
  const int ids[] = {segment.get(), set.get(), queue.get()};
  CHECK((segment.close() == 0 && set.close() == 0 && queue.close() == 0));
  CHECK(*static_cast<const char*>(attached.get()) == 0);
  CHECK(attached.close() == 0);
  CHECK(!attachment{shmat(ids[0], nullptr, 0)});
  CHECK(semctl(ids[1], 0, GETVAL) == -1);
  msqid_ds state{};
  CHECK(msgctl(ids[2], IPC_STAT, &state) == -1);
}

void* set_flag(void* flag) {
  *static_cast<bool*>(flag) = true;
  return nullptr;
}

TEST_CASE_FIXTURE(watch, "the pthread objects work") {
  tenure::owner<kinds::mutex_attributes> recursive;
  pthread_mutexattr_settype(recursive.get(), PTHREAD_MUTEX_RECURSIVE);
  tenure::owner<kinds::mutex> lock{recursive.get()};
  CHECK((pthread_mutex_trylock(lock.get()) == 0 && pthread_mutex_trylock(lock.get()) == 0));
  CHECK((pthread_mutex_unlock(lock.get()) == 0 && pthread_mutex_unlock(lock.get()) == 0));
  static_assert(sizeof lock == sizeof(pthread_mutex_t) && !std::is_move_constructible_v<decltype(lock)>);

  const tenure::owner<kinds::condition> event{tenure::owner<kinds::condition_attributes>{}.get()};
  const tenure::owner<kinds::rwlock> shared{tenure::owner<kinds::rwlock_attributes>{}.get()};
  tenure::owner<kinds::barrier> gate{1, tenure::owner<kinds::barrier_attributes>{}.get()};
  CHECK(pthread_barrier_wait(gate.get()) == PTHREAD_BARRIER_SERIAL_THREAD);
  CHECK(tenure::optional_owner<kinds::barrier>{}.init(0) == EINVAL);
  tenure::owner<kinds::spinlock> spin;
  CHECK((pthread_spin_trylock(spin.get()) == 0 && pthread_spin_unlock(spin.get()) == 0));
  const tenure::owner<kinds::thread_key> key;
  CHECK(pthread_getspecific(*key) == nullptr);
  CHECK(live("pthread_cond_t") == 1);

  bool ran = false;
  { const tenure::owner<kinds::thread> joined{set_flag, &ran, tenure::owner<kinds::thread_attributes>{}.get()}; }
  CHECK(ran);
}

}  // namespace
