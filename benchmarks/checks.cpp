// The cost of checks, built once with tenure and once with LeakSanitizer. Prints seconds.
// Usage: checks empty BLOCKS | scan BLOCKS | leak BLOCKS | idle THREADS
#include <unistd.h>

#include <atomic>
#include <chrono>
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
    for (long i = 0; i < (mode == "leak" ? blocks : 9); ++i) {
      through_path<11, 10>(static_cast<unsigned>(i % 1000), [] {
        __asm__ volatile("" : : "r"(std::malloc(32)) : "memory");
      });
    }
    return 0;
  }
  auto* numbers = older = new std::map<long, long>;
  for (long i = 0; i < blocks; ++i) numbers->emplace_hint(numbers->end(), i, i);
  std::printf("%.9f\n", mode == "empty" ? seconds_each(5000, [] { return tenure::leak_check().report().clean(); })
                                        : seconds_each(3, [] { return __lsan_do_recoverable_leak_check() == 0; }));
}
