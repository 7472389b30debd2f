// The check at exit runs after gcov would save its counts. Linked with --wrap, this puts the saving off until after it.
namespace {
bool put_off = false;
}

extern "C" {
void __real___gcov_exit();
int __real_on_exit(void (*handler)(int, void*), void* argument);

void __wrap___gcov_exit() {
  if (!put_off) __real___gcov_exit();
}

// Handlers run in reverse order.
int __wrap_on_exit(void (*handler)(int, void*), void* argument) {
  if (!put_off) put_off = __real_on_exit([](int, void*) { __real___gcov_exit(); }, nullptr) == 0;
  return __real_on_exit(handler, argument);
}
}
