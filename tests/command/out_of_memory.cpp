// Prints what a C++ program sees when operator new fails.
#include <cstdio>
#include <exception>
#include <new>

void* volatile escaped;
volatile std::size_t too_much = std::size_t{1} << 60U;

int main() {
  std::set_new_handler([] {
    std::puts("handler");
    std::set_new_handler(nullptr);
  });
  try {
    escaped = operator new(too_much);
  } catch (const std::bad_alloc&) {
    std::printf("bad_alloc %d\n", std::uncaught_exceptions());
  }
  std::set_new_handler([] { throw std::bad_alloc(); });
  escaped = operator new(too_much, std::nothrow);
  std::printf("%s %d\n", escaped == nullptr ? "null" : "block", std::uncaught_exceptions());
}
