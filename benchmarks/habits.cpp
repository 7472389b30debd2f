// Habits of real programs that a checker may make costly. Usage: habits fibres | buffers | scratch | paths COUNT
#include <ucontext.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "call_paths.hpp"

namespace {

char* volatile last;

char* touched(void* block) {
  last = static_cast<char*>(block);
  *last = 1;
  return last;
}

ucontext_t scheduler, *running;

[[noreturn]] void allocate_and_yield() {
  for (;; swapcontext(running, &scheduler)) {
    for (int i = 0; i < 100; ++i) std::free(touched(std::malloc(40)));
  }
}

__attribute__((noinline)) void prepare(ucontext_t& fibre, std::vector<char*>& stacks) {
  constexpr std::size_t size = 65536;
  getcontext(&fibre);
  fibre.uc_stack = {stacks.emplace_back(touched(std::malloc(size))), 0, size};
  makecontext(&fibre, allocate_and_yield, 0);
}

__attribute__((noinline)) void resume(ucontext_t& fibre) { swapcontext(&scheduler, running = &fibre); }

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const std::string habit = arguments[1];
  const auto times = static_cast<unsigned>(std::strtoul(arguments[2], nullptr, 10));
  std::vector<char*> blocks;
  std::vector<ucontext_t> fibres(habit == "fibres" ? 1000 : 0);
  for (ucontext_t& each : fibres) prepare(each, blocks);
  for (unsigned i = 0; i < times; ++i) {
    if (habit == "fibres") resume(fibres[i % fibres.size()]);
    if (habit == "buffers") blocks.push_back(touched(std::aligned_alloc(64, 512 << 10)));
    if (habit == "scratch") std::free(touched(std::malloc(4 << 20)));
    if (habit == "paths") through_path<19, 18>(i, [] { touched(std::malloc(24)); });
  }
  for (char* each : blocks) std::free(each);
}
