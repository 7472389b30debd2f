// Leaks from one line by three paths, and from two calls of a library, unless there is an argument.
#include <cstdlib>
#include <functional>

extern "C" void* library_open();
extern "C" void* library_open_plainly();

static bool fixed;

static void lose(void* made) {
  if (fixed) std::free(made);
}

static void make(std::size_t size) {
  lose(std::malloc(size));  // The line that leaks.
}

static void* xmalloc(std::size_t size) { return std::malloc(size); }

static void through_the_standard_library() {
  const std::function<void(std::size_t)> call = make;
  call(3000);
}

int main(int count, char**) {
  fixed = count > 1;
  make(1000);
  make(2000);
  through_the_standard_library();
  lose(xmalloc(100));
  lose(xmalloc(200));
  lose(library_open());
  lose(library_open_plainly());
}
