// Opened with RTLD_DEEPBIND, so its calls go to glibc's allocator past the hooks.
#include <cstdlib>
#include <cstring>

namespace {

struct node {
  node* next;
  long unused[3];
  void* given;
};
node* list = nullptr;

}  // namespace

extern "C" {

void hold(void* given) {
  auto* const fresh = static_cast<node*>(std::calloc(1, sizeof(node)));
  *fresh = {list, {}, given};
  list = fresh;
}

/// Fills a block and frees it. Returns where it was.
void* scribble(std::size_t size) {
  void* volatile block = std::memset(std::malloc(size), 1, size);
  std::free(block);
  return block;  // NOLINT(clang-analyzer-unix.Malloc)
}

/// Frees the list, and with `frees_given` what it was given.
void drop_all(bool frees_given) {
  while (node* const first = list) {
    list = first->next;
    if (frees_given) std::free(first->given);
    std::free(first);
  }
}
}
