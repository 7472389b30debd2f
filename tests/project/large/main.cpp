// Leaks if it is given an argument, and prints how many findings its own check has.
#include <cstdio>
#include <tenure/leak_check.hpp>

extern "C" void work(int leaks);

int main(int count, char** /*arguments*/) {
  const tenure::leak_check check;
  work(count - 1);
  std::printf("%zu\n", check.report().findings.size());
}
