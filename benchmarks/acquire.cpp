// What one acquisition and its release cost, beside the raw calls and std::unique_ptr. Built with tracking on and off.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <memory>
#include <tenure/allocator.hpp>
#include <tenure/guard.hpp>
#include <tenure/handle.hpp>
#include <tenure/owner.hpp>

namespace {

struct widget {
  long fields[4];
};

// Out of line and with effects, as a C library's functions are.
[[gnu::noinline]] void widget_init(widget* made) { benchmark::DoNotOptimize(made->fields[0] = 1); }
[[gnu::noinline]] void widget_exit(widget* ended) { benchmark::DoNotOptimize(ended->fields[0] = 0); }
[[gnu::noinline]] widget* widget_new() { return static_cast<widget*>(std::malloc(sizeof(widget))); }
[[gnu::noinline]] void widget_free(widget* freed) { std::free(freed); }

void in_place_raw() {
  widget local{};
  widget_init(&local);
  benchmark::DoNotOptimize(&local);
  widget_exit(&local);
}

void in_place_owner() {
  tenure::owner<widget, widget_init, widget_exit> local;
  benchmark::DoNotOptimize(local.get());
}

void in_place_guard() {
  widget local{};
  widget_init(&local);
  TENURE_DEFER { widget_exit(&local); };
  benchmark::DoNotOptimize(&local);
}

void pointer_raw() {
  widget* made = widget_new();
  benchmark::DoNotOptimize(made);
  if (made != nullptr) widget_free(made);
}

void pointer_unique_ptr() {
  const auto deleter = [](widget* freed) { widget_free(freed); };
  const std::unique_ptr<widget, decltype(deleter)> made{widget_new(), deleter};
  benchmark::DoNotOptimize(made.get());
}

void pointer_handle() {
  const tenure::handle<widget*, widget_free> made{widget_new()};
  benchmark::DoNotOptimize(made.get());
}

template <class Allocator>
void allocate() {
  Allocator source;
  widget* block = source.allocate(1);
  benchmark::DoNotOptimize(block);
  source.deallocate(block, 1);
}

template <void (*Body)()>
void repeat(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) Body();
}

BENCHMARK(repeat<in_place_raw>)->Name("struct/raw calls");
BENCHMARK(repeat<in_place_owner>)->Name("struct/owner")->Threads(1)->Threads(2);
BENCHMARK(repeat<in_place_guard>)->Name("struct/guard");
BENCHMARK(repeat<pointer_raw>)->Name("pointer/raw calls");
BENCHMARK(repeat<pointer_unique_ptr>)->Name("pointer/unique_ptr");
BENCHMARK(repeat<pointer_handle>)->Name("pointer/handle")->Threads(1)->Threads(2);
BENCHMARK(repeat<allocate<std::allocator<widget>>>)->Name("block/std::allocator");
BENCHMARK(repeat<allocate<tenure::allocator<widget>>>)->Name("block/tenure::allocator");

}  // namespace

BENCHMARK_MAIN();
