// Programs that leave things for the kernel to release.
#include <dlfcn.h>
#include <fcntl.h>

#include <tenure/keep.hpp>

#include "scenario.hpp"

namespace {

template <class Function>
Function* from_library(const char* name) {
  void* const library = dlopen(beside_program("liblasting_library.so").c_str(), RTLD_NOW);
  EXPECT(library != nullptr);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

NOINLINE void open_pipe() {
  int ends[2];
  EXPECT(pipe(ends) == 0);
}

NOINLINE void lose_large_block() { escape(std::malloc(100000)); }

int own_descriptor = -1;

struct log_file {
  NOINLINE log_file() : descriptor(open("/dev/null", O_WRONLY)) {}
  int descriptor;
};
log_file* volatile own_log = nullptr;

}  // namespace

SCENARIO(librarys_descriptors) {
  from_library<void()>("use_default_context")();
  from_library<void()>("use_static_context")();
}

SCENARIO(descriptor_from_library) {
  own_descriptor = from_library<int()>("open_for_caller")();
  if (fixed) close(own_descriptor);
}

SCENARIO(descriptor_in_an_object) {
  own_log = new log_file;
  if (fixed) tenure::keep(own_log);
}

SCENARIO(single_leftovers) {
  open_pipe();
  lose_large_block();
}

SCENARIO(repeated_pipe) {
  for (volatile int round = 0; round < 2; round = round + 1) open_pipe();
}

SCENARIO(one_line_by_two_paths) {
  lose_large_block();
  in_own_frame([] { lose_large_block(); });
}

SCENARIO(small_repeats_and_a_large_single) {
  lose_large_block();
  for (volatile int round = 0; round < 3; round = round + 1) lose_block(false);
}
