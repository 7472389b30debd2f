// A wrapped leak and a raw one, for builds that differ in their flags.
#ifdef WITH_PROCESS_HEADER
#include <tenure/process.hpp>
#endif
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <tenure/kinds/descriptor.hpp>
#include <thread>

#include "leaking.hpp"

using descriptor = tenure::handle<tenure::kinds::descriptor>;

NOINLINE static void lose_copy(bool fixed) {
  char* copy = escape(strdup(escape("a copy that the C library makes")));
  if (fixed) std::free(copy);
}

NOINLINE static void lose_wrapper(bool fixed) {
  alignas(descriptor) static char room[sizeof(descriptor)];
  auto* wrapper = new (room) descriptor(open("/dev/null", O_RDONLY));
  if (fixed) wrapper->~descriptor();
}

int main(int count, char** arguments) {
  const bool fixed = count > 1 && std::strcmp(arguments[1], "fixed") == 0;
  std::thread(lose_copy, fixed).join();
  // The loader keeps a table for it, which LeakSanitizer spares only if it sees who asked.
  std::thread(pause).detach();
  lose_wrapper(fixed);
}
