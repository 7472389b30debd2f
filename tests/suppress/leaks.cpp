// Runs the scenario that each argument names. Argument N, from 0, leaks 1000 + N bytes from under tag<N>.
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

// Written to, so that no allocation can be optimised away.
void* volatile escape;
void* volatile roots[64];

extern "C" {
void* library_make(std::size_t size);
void foo_foo(std::size_t size) { escape = std::malloc(size); }
}

namespace ns {
void owner(int size) { escape = std::calloc(1, static_cast<std::size_t>(size)); }
__attribute__((always_inline)) inline void folded(std::size_t size) { escape = std::malloc(size); }
void caller(std::size_t size) { folded(size); }
}  // namespace ns

void** make_child() { return static_cast<void**>(std::calloc(1, 77)); }

void make_parent(std::size_t size, bool is_cycle) {
  auto** parent = static_cast<void**>(std::calloc(1, size));
  void** child = make_child();
  *parent = child;
  if (is_cycle) *child = parent;
  escape = parent;
}

void scenario(std::string_view name, std::size_t index) {
  const std::size_t size = 1000 + index;
  if (name == "c") foo_foo(size);
  if (name == "owner") ns::owner(static_cast<int>(size));
  if (name == "inlined") ns::caller(size);
  if (name == "library") escape = library_make(size);
  if (name == "new") escape = new char[size];
  if (name == "realloc") escape = std::realloc(escape, size);
  if (name == "aligned") escape = valloc(size);
  if (name == "tree") make_parent(size, false);
  if (name == "cycle") make_parent(size, true);
  if (name == "reachable") roots[index] = std::malloc(size);
  if (name == "possible") {
    escape = std::calloc(1, size);
    roots[index] = static_cast<char*>(escape) + 100;
  }
  if (name == "fixed") {
    foo_foo(size);
    std::free(escape);
  }
  escape = nullptr;
}

template <std::size_t Index>
void tag(int count, char** names) {
  if (static_cast<int>(Index) < count) scenario(names[Index], Index);
}

template <std::size_t... Index>
void run_all(int count, char** names, std::index_sequence<Index...> /*all*/) {
  (tag<Index>(count, names), ...);
}

// LeakSanitizer takes stale words on the stack for pointers.
void wipe_stack() {
  volatile char area[16384];
  for (volatile char& each : area) each = 0;
}

int main(int argc, char** argv) {
  run_all(argc - 1, argv + 1, std::make_index_sequence<64>());
  wipe_stack();
}
