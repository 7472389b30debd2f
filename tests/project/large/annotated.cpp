// Loses a block, and without `leaks` says that it is meant to.
extern "C" void __lsan_ignore_object(const void* block);

namespace {
int* volatile escaped;
}

extern "C" void work(int leaks) {
  escaped = new int;
  if (leaks == 0) __lsan_ignore_object(escaped);
  escaped = nullptr;
}
