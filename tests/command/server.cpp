// A server that knows nothing of tenure. Each argument is a step; those that leak do not with FIXED set.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#define NOINLINE __attribute__((noinline))

struct entry {
  entry* next;
  char text[120];
};
entry* volatile cache;

namespace {

bool is_fixed() { return std::getenv("FIXED") != nullptr; }

void require(bool is_done) {
  if (is_done) return;
  std::perror("server");
  std::_Exit(99);
}

NOINLINE void lose() {
  for (int i = 0; i < 9; ++i) {
    void* volatile block = std::malloc(77);
    if (is_fixed()) std::free(block);
    block = nullptr;
  }  // NOLINT(clang-analyzer-unix.Malloc)
}

NOINLINE void remember() {
  for (int i = 0; i < 1000; ++i) cache = new entry{cache, {}};
}

NOINLINE void mix() {
  for (int i = 0; i < 5000; ++i) {
    cache = new entry{cache, {}};
    cache = new entry{cache, {1}};
  }
}

NOINLINE void open_log() {
  const rlimit few{64, 64};
  require(setrlimit(RLIMIT_NOFILE, &few) == 0);
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
}

void fork_and_leave(bool runs_handlers) {
  if (fork() == 0) return;
  if (runs_handlers) std::exit(0);
  _exit(0);
}

/// The parent stays until the child has gone on for a while.
void detach_with_handshake() {
  int ready[2];
  require(pipe(ready) == 0);
  char mark = 0;
  if (fork() != 0) std::exit(read(ready[0], &mark, 1) == 1 ? 0 : 1);
  setsid();
  require(write(ready[1], &mark, 1) == 1);
  close(ready[0]);
  close(ready[1]);
}

void double_fork_and_wait() {
  if (fork() != 0) std::exit(wait(nullptr) > 0 ? 0 : 1);
  setsid();
  fork_and_leave(false);
}

/// A child that leaks, and that its parent outlives.
void run_helper() {
  if (fork() == 0) {
    setsid();
    lose();
    std::exit(0);
  }
  wait(nullptr);
}

/// Starts another program, detached, and goes on.
void launch(bool twice) {
  if (fork() != 0) return;
  if (twice) fork_and_leave(false);
  setsid();
  execlp("sleep", "sleep", "0.2", nullptr);
}

void leave_helper() {
  if (fork() != 0) return;
  setsid();
  usleep(200000);
  _exit(0);
}

void start_thread(void* (*body)(void*)) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_t thread{};
  require(pthread_create(&thread, nullptr, body, nullptr) == 0 && pthread_detach(thread) == 0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

[[noreturn]] void* churn(void* /*unused*/) {
  for (unsigned round = 0;; ++round) {
    void* volatile block = std::malloc(16 + round % 200000);
    std::free(block);
    if (round % 64 == 0) malloc_trim(0);
  }
}

[[noreturn]] void* idle(void* /*unused*/) {
  for (;;) pause();
}

void allocate_for_a_while() {
  for (int round = 0; round < 100000; ++round) {
    void* volatile block = std::malloc(16);
    std::free(block);
  }
}

[[noreturn]] void* kill_and_abort(void* /*unused*/) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  kill(getpid(), SIGTERM);
  std::abort();
}

[[noreturn]] void keep_forking() {
  for (;;) {
    if (fork() == 0) _exit(0);
    wait(nullptr);
  }
}

/// For a test, which learns the id from the link's target.
void announce() {
  char id[16];
  std::snprintf(id, sizeof id, "%d", getpid());
  require(symlink(id, "ready") == 0);
}

void raise_again(int number) {
  require(write(1, "handled\n", 8) == 8);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void expect_default_actions() {
  struct sigaction found = {};
  require(sigaction(SIGHUP, nullptr, &found) == 0 && found.sa_handler == SIG_DFL);
  require(std::signal(SIGTERM, SIG_IGN) == SIG_DFL && std::signal(SIGTERM, SIG_DFL) == SIG_IGN);
}

NOINLINE void leave_objects() {
  timer_t timer{};
  require(timer_create(CLOCK_MONOTONIC, nullptr, &timer) == 0);
#ifndef WITHOUT_DLOPEN
  require(dlopen("libz.so.1", RTLD_NOW) != nullptr);
#endif
  if (fork() == 0) _exit(0);
}

void close_each() {
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
#if __GLIBC_PREREQ(2, 34)
  closefrom(3);
#endif
}

constexpr struct {
  const char* name;
  void (*take)();
} steps[] = {
    {"lose", lose},
    {"remember", remember},
    {"mix", mix},
    {"exhaust", open_log},
    {"objects", leave_objects},
    {"listen", [] { require(open("/dev/zero", O_RDONLY) >= 0); }},
    {"daemon", [] { require(daemon(1, 0) == 0); }},
    {"fork-exit", [] { fork_and_leave(true); }},
    {"fork-_exit", [] { fork_and_leave(false); }},
    {"setsid", [] { setsid(); }},
    {"handshake", detach_with_handshake},
    {"double-fork", double_fork_and_wait},
    {"helper", run_helper},
    {"leave-helper", leave_helper},
    {"launch", [] { launch(false); }},
    {"launch-twice", [] { launch(true); }},
    {"kill-and-abort", [] { start_thread(kill_and_abort); }},
    {"allocate", allocate_for_a_while},
    {"unshare", [] { require(unshare(CLONE_THREAD) == 0); }},
    {"worker",
     [] {
       if (fork() != 0) std::exit(wait(nullptr) > 0 ? 0 : 1);
     }},
    {"chroot", [] { require(chroot("jail") == 0); }},
    {"close-all", close_each},
    {"busy-thread", [] { start_thread(churn); }},
    {"idle-thread", [] { start_thread(idle); }},
    {"handle", [] { std::signal(SIGTERM, [](int) { _exit(7); }); }},
    {"handle-and-raise", [] { std::signal(SIGTERM, raise_again); }},
    {"defaults", expect_default_actions},
    {"reset-usr1", [] { std::signal(SIGUSR1, SIG_DFL), std::raise(SIGUSR1); }},
    {"borrow-usr1", [] { std::signal(SIGUSR1, std::signal(SIGUSR1, [](int) { _exit(7); })), std::raise(SIGUSR1); }},
    {"ready", announce},
    {"idle", [] { idle(nullptr); }},
    {"churn", [] { churn(nullptr); }},
    {"keep-forking", keep_forking},
    {"nap", [] { usleep(300000); }},
};

}  // namespace

int main(int /*count*/, char** words) {
  for (char** word = words + 1; *word != nullptr; ++word) {
    if (std::strcmp(*word, "again") == 0) execl(words[0], words[0], "allocate", "again", nullptr);
    if (std::strcmp(*word, "exec") == 0) {
      *word = words[0];
      execv(*word, word);
    }
    const auto* step = steps;
    while (std::strcmp(step->name, *word) != 0) require(++step != steps + sizeof steps / sizeof *steps);
    step->take();
  }
}
