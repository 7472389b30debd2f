// The check at exit runs after gcov has saved its counts. Linked with --wrap=on_exit, this saves that check's too.
extern "C" {
void __gcov_dump();
void __gcov_reset();
int __real_on_exit(void (*handler)(int, void*), void* argument);

// Handlers run in reverse order.
int __wrap_on_exit(void (*handler)(int, void*), void* argument) {
  __real_on_exit([](int, void*) { __gcov_dump(); }, nullptr);
  const int status = __real_on_exit(handler, argument);
  __real_on_exit([](int, void*) { __gcov_reset(); }, nullptr);
  return status;
}
}
