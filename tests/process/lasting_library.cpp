// A library that is built with the program, and so is not third-party.
#include <sys/eventfd.h>

#include <cstdlib>

namespace {

struct main_context {
  long users = 0;
  int wake_up = -1;
};
main_context* default_context = nullptr;

__attribute__((noinline)) void open_wake_up(main_context& context) {
  context.wake_up = eventfd(0, 0);
  ++context.users;
}

}  // namespace

extern "C" {

/// Opens a descriptor on first use, and has no call that closes it.
void use_default_context() {
  if (default_context == nullptr) open_wake_up(*(default_context = new main_context));
}

void use_static_context() {
  static const int wake_up = eventfd(0, 0);
  if (wake_up < 0) std::abort();
}

/// The caller closes it.
int open_for_caller() {
  const int opened = eventfd(0, 0);
  if (opened < 0) std::abort();
  return opened;
}
}
