// The roots of other threads, and stopping those threads to read them.
#include <doctest/doctest.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <tenure/keep.hpp>
#include <tenure/options.hpp>
#include <thread>

#include "leaking.hpp"

namespace {

void* volatile zeroed_global;
thread_local void* volatile local_to_thread;

/// Runs what it is given, and then waits in `wait`, on a thread that is older than the check.
class worker {
 public:
  explicit worker(void (*body)(worker&)) : thread_(body, std::ref(*this)) {}
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  ~worker() {
    step = 3;
    thread_.join();
  }

  void await(int wanted) const {
    while (step < wanted) usleep(200);
  }
  void advance() {
    step = 1;
    await(2);
  }

  std::atomic<int> step{0};

 private:
  std::thread thread_;
};

}  // namespace

TEST_CASE("another thread's stack and thread-local storage are roots, and reading them interrupts nothing") {
  static std::atomic<int> interruptions;
  worker other([](worker& self) {
    self.await(1);
    void* volatile on_stack = std::malloc(8);
    local_to_thread = std::malloc(8);
    self.step = 2;
    while (self.step != 3) interruptions += poll(nullptr, 0, 300) < 0 ? 1 : 0;
    std::free(on_stack);
    std::free(local_to_thread);
  });
  CHECK_CLEAN(leaks_of([&] {
    other.advance();
    usleep(100000);
  }));
  CHECK(interruptions == 0);
}

TEST_CASE("a pointer that is only in a running thread's register keeps a block") {
  static hidden block;
  const auto spin = [](worker& self, bool in_vector) {
    self.await(1);
    in_own_frame([] { block = hidden(std::malloc(88)); });
    wipe_stack();
#ifdef __x86_64__
    if (in_vector) {
      __asm__ volatile(
          "mov %1, %%rax; not %%rax; movq %%rax, %%xmm9; xor %%eax, %%eax; movl $2, %0\n1: cmpl $3, %0; jne 1b; pxor "
          "%%xmm9, %%xmm9"
          : "+m"(self.step)
          : "m"(block)
          : "rax", "xmm9", "cc");
    } else {
      __asm__ volatile("mov %1, %%r9; not %%r9; movl $2, %0\n1: cmpl $3, %0; jne 1b"
                       : "+m"(self.step)
                       : "m"(block)
                       : "r9", "cc");
    }
#else
    static_cast<void>(in_vector);
    __asm__ volatile("ldr x9, %1; mvn x9, x9; mov w10, 2; str w10, %0\n1: ldr w10, %0; cmp w10, 3; b.ne 1b"
                     : "+m"(self.step)
                     : "m"(block)
                     : "x9", "x10", "cc");
#endif
    std::free(block.get());
  };
  static decltype(+spin) spinner = spin;
  for (const auto body : {+[](worker& self) { spinner(self, false); }, +[](worker& self) { spinner(self, true); }}) {
    worker other(body);
    CHECK_CLEAN(leaks_of([&] { other.advance(); }));
  }
}

TEST_CASE("a leak is confirmed with other threads stopped, and the program's own SIGURG handler stays") {
  static std::atomic<int> received;
  std::signal(SIGURG, [](int) { ++received; });
  worker other([](worker& self) {
    while (self.step != 3) {
    }
  });
  REQUIRE_ONE_FAILURE(leak, leaks_of([] { escape(std::malloc(12)); }));
  CHECK(leak.size.bytes == 12);
  CHECK(received == 0);
  std::raise(SIGURG);
  CHECK(received == 1);
  std::signal(SIGURG, SIG_DFL);
}

TEST_CASE("a thread that cannot be stopped makes a suspected leak incomplete, and another signal settles it") {
  worker other([](worker& self) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGURG);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    self.step = 2;
    self.await(3);
  });
  other.await(2);
  CHECK_CLEAN(leaks_of([] { zeroed_global = std::malloc(12); }));
  const tenure::leak_check check;
  in_own_frame([] { escape(std::malloc(13)); });
  const tenure::report doubtful = check.report();
  REQUIRE(doubtful.verdict() == tenure::verdict::incomplete);
  CHECK(doubtful.gaps[0].find("1 thread could not be stopped") == 0);
  CHECK(doubtful.possibly_lost.bytes == 13);
  tenure::configure("stop_signal=WINCH");
  REQUIRE_ONE_FAILURE(leak, check.settle());
  CHECK(leak.size.bytes == 13);
  tenure::configure("stop_signal=URG");
}

TEST_CASE("what an ended thread left on its stack keeps nothing when the next thread gets that stack") {
  const auto lose = [](bool frees) {
    void* volatile copies[256];
    void* const block = std::malloc(72);
    for (void* volatile& each : copies) each = block;
    if (frees) std::free(block);
  };
  for (const bool frees : {false, true}) {
    const tenure::leak_check check;
    std::thread(lose, frees).join();
    const tenure::keep_scope still_running;
    const worker next([](worker& self) {
      char unset[4096];
      escape(+unset);
      self.step = 2;
      self.await(3);
    });
    next.await(2);
    const tenure::report found = check.settle();
    CHECK(found.lost.bytes == (frees ? 0 : 72));
    CHECK(found.clean() == frees);
  }
}

TEST_CASE("a joined thread keeps nothing while the kernel still lists it") {
  // That is for a moment, or for as long as a debugger leaves it.
  static std::atomic<long> id;
  static std::atomic<bool> is_traced;
  const auto body = [](void*) {
    id = syscall(SYS_gettid);
    while (!is_traced) usleep(200);
    return std::malloc(17);
  };
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  for (const bool frees : {false, true})
    on_clean_stack([&] {
      id = 0;
      is_traced = false;
      const tenure::leak_check check;
      pthread_t thread{};
      REQUIRE(pthread_create(&thread, nullptr, body, nullptr) == 0);
      while (id == 0) usleep(200);
      const pid_t debugger = [] {
        const tenure::keep_scope outlasts_the_check;
        return fork();
      }();
      if (debugger == 0) _exit(ptrace(PTRACE_SEIZE, id.load(), 0, 0) == 0 ? raise(SIGSTOP) : 1);
      int status = 0;
      waitpid(debugger, &status, WUNTRACED);
      is_traced = true;
      in_own_frame([&] {
        void* result = nullptr;
        pthread_join(thread, frees ? &result : nullptr);
        std::free(result);
      });
      const tenure::report found = check.settle();
      REQUIRE(WIFSTOPPED(status));
      kill(debugger, SIGKILL);
      waitpid(debugger, nullptr, 0);
      CHECK(found.lost.bytes == (frees ? 0 : 17));
      CHECK(found.clean() == frees);
    });
}
