// The cost of checks, built once with tenure and once with LeakSanitizer. Prints seconds.
// Usage: checks empty BLOCKS | scan BLOCKS | leak BLOCKS | idle THREADS | pause BLOCKS
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <tenure/leak_check.hpp>
#include <thread>

#include "call_paths.hpp"

extern "C" int __lsan_do_recoverable_leak_check();

namespace {

std::map<long, long>* volatile older;

template <class Body>
double seconds_each(int repeats, Body body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) {
    if (!body()) std::abort();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

void lose(long blocks) {
  for (long i = 0; i < blocks; ++i) {
    through_path<11, 10>(static_cast<unsigned>(i % 1000), [] {
      __asm__ volatile("" : : "r"(std::malloc(32)) : "memory");
    });
  }
}

/// For how long in all a busy thread is held up while another has a report made. With tenure that needs
/// report_signal=USR1:json=pause.json.
double seconds_held_up() {
  using clock = std::chrono::steady_clock;
  std::atomic<bool> is_done{false};
  std::thread asker([&] {
    unlink("pause.1.json");
    usleep(10000);
    if (TENURE_TRACK == 0) __lsan_do_recoverable_leak_check();
    if (TENURE_TRACK != 0) std::raise(SIGUSR1);
    while (TENURE_TRACK != 0 && access("pause.1.json", F_OK) != 0) usleep(10000);
    is_done = true;
  });
  clock::duration held_up{};
  for (clock::time_point before = clock::now(); !is_done;) {
    void* volatile block = std::malloc(32);
    std::free(block);
    const clock::time_point now = clock::now();
    if (now - before > std::chrono::microseconds(500)) held_up += now - before;
    before = now;
  }
  asker.join();
  return std::chrono::duration<double>(held_up).count();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const std::string mode = arguments[1];
  const long blocks = std::strtol(arguments[2], nullptr, 10);
  static std::atomic<long> idle;
  for (long i = 0; mode == "idle" && i < blocks; ++i) {
    std::thread([] {
      for (++idle;;) pause();
    }).detach();
  }
  while (mode == "idle" && idle != blocks) usleep(1000);
  if (mode == "leak" || mode == "idle") {
    lose(mode == "leak" ? blocks : 9);
    return 0;
  }
  if (mode == "pause") lose(9);
  auto* numbers = older = new std::map<long, long>;
  for (long i = 0; i < blocks; ++i) numbers->emplace_hint(numbers->end(), i, i);
  if (mode == "pause") {
    lose(9);
    std::printf("%.9f\n", seconds_held_up());
    std::fflush(stdout);
    _exit(0);
  }
  std::printf("%.9f\n", mode == "empty" ? seconds_each(5000, [] { return tenure::leak_check().report().clean(); })
                                        : seconds_each(3, [] { return __lsan_do_recoverable_leak_check() == 0; }));
}
