// What real processes do: fork, exec, load libraries, take signals, close stderr and exit from anywhere.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <unistd.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <cstring>
#include <ctime>
#include <fstream>
#include <iostream>
#include <tenure/kinds/descriptor.hpp>
#include <thread>

#include "graphs.hpp"
#include "scenario.hpp"

extern "C" {
void __lsan_do_leak_check();
int __lsan_do_recoverable_leak_check();
const char* __lsan_default_options() {
  return std::getenv("DEFAULT_OPTIONS") != nullptr ? std::getenv("DEFAULT_OPTIONS") : "";
}
const char* __lsan_default_suppressions() { return "leak:lose_suppressed_block\n"; }
int __lsan_is_turned_off() { return std::getenv("TURNED_OFF") != nullptr ? 1 : 0; }
}

namespace {

int status_of_child(void (*body)(bool), bool fixed) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    body(fixed);
    std::exit(0);
  }
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

template <class Function>
Function* function_in(void* library, const char* name) {
  EXPECT(library != nullptr);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

NOINLINE void lose_suppressed_block() { *static_cast<void**>(escape(std::malloc(16))) = std::malloc(7); }

}  // namespace

SCENARIO(leak) { lose_block(fixed); }

SCENARIO(leak_and_fail) {
  lose_block(fixed);
  std::exit(7);
}

SCENARIO(wrapped_and_raw_leak) {
  auto* descriptor = escape(new tenure::handle<tenure::kinds::descriptor>(open("/dev/null", O_RDONLY)));
  if (fixed) delete descriptor;
  lose_block(fixed);
  wipe_stack();
}

SCENARIO(held_by_the_stack_at_exit) {
  const std::vector<int> local(100);
  const std::ofstream file("/dev/null");
  std::exit(0);
}

SCENARIO(runtime_caches) {
  std::setlocale(LC_ALL, "C.UTF-8");
  const std::time_t now = std::time(nullptr);
  std::cout << std::localtime(&now)->tm_year / 1000 << std::strerror(9999) << dlerror() << std::flush;
  std::cout.clear();
  setenv("SOME_NAME", "value", 1);
  putenv(strdup("PATH=/bin"));
  EXPECT(dlopen("libnot-there.so", RTLD_NOW) == nullptr);
  for (int i = 0; i < 100; ++i) std::atexit([] {});
}

SCENARIO(child_leaks) {
  EXPECT(status_of_child([](bool twin) { lose_block(twin); }, fixed) == (fixed ? 0 : 23));
}

SCENARIO(child_of_leaking_parent) {
  lose_block(fixed);
  std::thread([] {
    EXPECT(status_of_child([](bool) { std::thread([] { lose_block(true); }).join(); }, true) == 0);
  }).join();
}

SCENARIO(execs) {
  lose_block(false, 1000);
  const std::string program = beside_program("process_scenarios");
  execl(program.c_str(), program.c_str(), "leak", fixed ? "fixed" : "faulty", nullptr);
  EXPECT(false);
}

SCENARIO(unloaded_libraries) {
  const void* addresses[2] = {};
  for (const int index : {0, 1}) {
    void* library = dlopen(beside_program(index == 0 ? "libfirst_plugin.so" : "libother_plugin.so").c_str(), RTLD_NOW);
    const auto allocate = function_in<void*(std::size_t)>(library, "plugin_allocate");
    addresses[index] = reinterpret_cast<void*>(allocate);
    for (int i = 0; i < 1000; ++i) std::free(allocate(8));
    void* block = escape(allocate(100 + static_cast<std::size_t>(index)));
    if (fixed) std::free(block);
    dlclose(library);
  }
  std::puts(addresses[0] == addresses[1] ? "same address" : "different addresses");
}

SCENARIO(library_thread_storage) {
  void* library = dlopen(beside_program("libfirst_plugin.so").c_str(), RTLD_NOW);
  const auto store = function_in<void(void*)>(library, "plugin_store");
  store(std::malloc(42));
  if (!fixed) store(nullptr);
}

SCENARIO(signal_handler) {
  static bool twin;
  twin = fixed;
  std::signal(SIGUSR1, [](int) {
    const int descriptor = open("/dev/zero", O_RDONLY);
    if (twin) close(descriptor);
  });
  std::raise(SIGUSR1);
}

SCENARIO(threads_running_at_exit) {
  static std::atomic<int> started;
  for (int i = 0; i < 3; ++i) {
    std::thread([i] {
      const std::vector<char> own(100);
      for (++started;;) i == 0 ? static_cast<void>(pause()) : lose_block(true);
    }).detach();
  }
  while (started != 3) usleep(1000);
  lose_block(fixed);
}

SCENARIO(arguments_of_starting_threads) {
  for (int i = 0; i < 20; ++i) {
    pthread_t thread{};
    const auto holds = [](void* block) -> void* {
      for (;;) pause(), escape(block);
    };
    EXPECT(pthread_create(&thread, nullptr, holds, std::malloc(42)) == 0);
  }
}

SCENARIO(exit_from_second_thread) {
  const std::vector<int> on_main_stack(10);
  std::thread([&] {
    lose_block(fixed);
    wipe_stack();
    std::exit(0);
  }).join();
}

SCENARIO(main_thread_ends_first) {
  std::thread([fixed] {
    usleep(20000);
    lose_block(fixed);
    wipe_stack();
  }).detach();
  pthread_exit(nullptr);
}

SCENARIO(stderr_closed_by_exit_handler) {
  lose_block(fixed);
  std::atexit([] { std::fclose(stderr); });
}

SCENARIO(all_descriptors_closed) {
  lose_block(fixed);
  close_range(0, ~0U, 0);
}

SCENARIO(dlerror_survives_hooks) {
  EXPECT(dlerror() == nullptr && dlopen("libnot-there.so", RTLD_NOW) == nullptr);
  std::fclose(std::tmpfile());
  EXPECT(dlerror() != nullptr);
}

SCENARIO(threads_that_block_every_signal) {
  static sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::thread([] {
    int received = 0;
    sigwait(&all, &received);
    EXPECT(false);
  }).detach();
  std::thread([] {
    for (const std::vector<char> own(10);;) usleep(1000);
  }).detach();
  usleep(20000);
  lose_block(fixed);
}

SCENARIO(timer_thread_in_a_check) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_notify_function = [](sigval) {};
  timer_t timer{};
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_delete(timer) == 0);
  EXPECT(leaks_of([] { lose_block(false); }).lost.bytes == 42);
}

SCENARIO(idle_worker_leaked) {
  static std::atomic<bool> done;
  std::thread([fixed] {
    in_own_frame([fixed] {
      volatile char distance[512] = {};
      lose_block(fixed);
      distance[0] = distance[1];
    });
    syscall(SYS_getpid, 0L, 0L, 0L, 0L, 0L, 0L);  // glibc 2.31's malloc leaves its result in an argument register.
    for (done = true;;) pause();
  }).detach();
  while (!done) usleep(1000);
  usleep(20000);
}

SCENARIO(unusual_holders) {
  *static_cast<void**>(sbrk(4096)) = std::malloc(8);
  const stack_t stack{std::malloc(1 << 16), 0, 1 << 16};
  EXPECT(sigaltstack(&stack, nullptr) == 0);
}

SCENARIO(environment_after_main_thread) {
  putenv(strdup("PATH=/bin"));
  std::thread([] { usleep(20000); }).detach();
  pthread_exit(nullptr);
}

SCENARIO(child_uses_another_threads_stack) {
  static std::uintptr_t place;
  std::vector<int> on_main_stack;
  place = reinterpret_cast<std::uintptr_t>(&on_main_stack);
  std::thread([] {
    EXPECT(status_of_child([](bool) { reinterpret_cast<std::vector<int>*>(place)->resize(99), wipe_stack(); }, true) ==
           0);
  }).join();
}

SCENARIO(untouched_shared_memory) {
  static void* volatile region =
      mmap(nullptr, std::size_t{1} << 30, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  EXPECT(leaks_of([] {
           static_cast<void**>(region)[100000000] = std::malloc(8);
           lose_block(false);
         }).lost.bytes == 42);
  rusage usage{};
  EXPECT(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 200 * 1024);
}

static void leave_old_remainder() {
  void* large = escape(std::malloc(5000));
  void* fence = escape(std::malloc(3000));
  std::free(large);
  std::free(escape(std::realloc(escape(std::malloc(900)), 2000)));  // glibc remembers where it split the large one.
  std::free(fence);
}

SCENARIO(old_remainder_inside_a_leak) {
  leave_old_remainder();
  lose_block(fixed, 6000);
}

SCENARIO(old_remainder_at_a_leak) {
  leave_old_remainder();
  static void* volatile just_short_of_it = std::malloc(888);
  escape(just_short_of_it);
  wipe_stack();
  lose_block(fixed, 6000);
}

SCENARIO(explicit_check) {
  lose_block(fixed);
  const int descriptor = open("/dev/null", O_RDONLY);
  wipe_stack();
  __lsan_do_leak_check();
  close(descriptor);
  lose_block(false, 1000);  // The check at exit has been replaced.
}

SCENARIO(recoverable_check) {
  EXPECT(__lsan_do_recoverable_leak_check() == 0);
  hidden block;
  in_own_frame([&] { block = hidden(std::malloc(42)); });
  EXPECT(__lsan_do_recoverable_leak_check() == 1 && __lsan_do_recoverable_leak_check() == 1);
  std::free(block.get());
  EXPECT(__lsan_do_recoverable_leak_check() == 0);
}

SCENARIO(default_suppressions) { lose_suppressed_block(); }

SCENARIO(graphs) {
  static void* volatile roots[12][4];
  for (unsigned seed = 0; seed < 12; ++seed) build_graph(1000 + seed, roots[seed]);
  wipe_stack();
}
