// A tracked acquisition and release at 20 frames, beside one Boost.Stacktrace capture there. Prints nanoseconds each.
// Usage: capture boost | same | varied | two_threads
#include <boost/stacktrace/stacktrace.hpp>
#include <cstdio>
#include <ctime>
#include <string>
#include <tenure/owner.hpp>
#include <thread>

#include "call_paths.hpp"

namespace {

struct resource {
  long state;
};
void open_resource(resource* self) { __asm__ volatile("" : : "r"(self) : "memory"); }
using owned = tenure::owner<resource, open_resource, open_resource>;

constexpr int own_frames = 15;  // With main and the start-up frames, 20.

/// Counts waiting for a cache line or a spin lock, but not for a core: a new thread often shares its parent's at first.
double thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

/// The cost of `body` alone. `step` is added to the path on each call, so 1 goes round 64 different stacks.
template <class Body>
__attribute__((noinline)) double nanoseconds_each(unsigned repeats, unsigned step, Body body) {
  const auto time = [&](const auto& inner) __attribute__((always_inline)) {
    const double start = thread_nanoseconds();
    for (unsigned i = 0; i < repeats; ++i) through_path<own_frames, 6>(i * step, inner);
    return (thread_nanoseconds() - start) / repeats;
  };
  return time(body) - time([] {});
}

double tracked(unsigned step) {
  return nanoseconds_each(3000000, step, [] { const owned held; });
}

}  // namespace

int main(int count, char** arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  double cost = 0;
  if (mode == "boost") {
    cost = nanoseconds_each(100000, 0, [] {
      if (boost::stacktrace::stacktrace().size() < 20) std::abort();
    });
  } else if (mode == "two_threads") {
    double other_cost = 0;
    std::thread other([&] { other_cost = tracked(0); });
    cost = tracked(0);
    other.join();
    cost = std::max(cost, other_cost);
  } else {
    cost = tracked(mode == "varied" ? 1 : 0);
  }
  std::printf("%.1f\n", cost);
}
