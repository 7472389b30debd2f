#include <cstdio>
#include <tenure/kinds/file.hpp>

extern "C" void work(int leaks) {
  tenure::handle<tenure::kinds::file> log{std::tmpfile()};
  if (leaks != 0) static_cast<void>(log.hand_over());
}
