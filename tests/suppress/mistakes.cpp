// suppress_mistakes [twice|fixed]: leaks in ways that share their functions, frees twice, or does neither.
#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

static bool faulty;
static void* volatile escape;

static void drop(void* block) {
  if (!faulty) std::free(block);
  escape = block;
  escape = nullptr;
}

static void parse(bool twice) {
  std::free(escape = std::malloc(10));
  if (twice) std::free(escape);  // NOLINT(clang-analyzer-unix.Malloc)
  escape = nullptr;
}

static void* copy(std::size_t size) { return std::malloc(size); }
static void load() { drop(copy(101)); }
static void save() { drop(copy(102)); }

static void* work(void* /*unused*/) {
  drop(std::malloc(103));
  return nullptr;
}

int main(int argc, char** argv) {
  faulty = argc == 1;
  parse(!faulty && std::string_view(argv[1]) == "twice");
  drop(strdup("title"));
  drop(std::malloc(104));
  drop(std::malloc(105));
  load();
  save();
  int* const numbers = std::allocator<int>().allocate(27);
  if (!faulty) std::allocator<int>().deallocate(numbers, 27);
  pthread_t thread;
  return pthread_create(&thread, nullptr, work, nullptr) == 0 ? pthread_join(thread, nullptr) : 1;
}
