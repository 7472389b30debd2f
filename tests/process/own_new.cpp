// Replaces only the two basic operators. Every other form must then go through them.
#include <cstdio>
#include <new>

#include "leaking.hpp"

static int news, deletes;

void* operator new(std::size_t size) {
  ++news;
  auto* header = static_cast<char*>(std::malloc(size + 16));
  return header + 16;
}

void operator delete(void* block) noexcept {
  ++deletes;
  if (block != nullptr) std::free(static_cast<char*>(block) - 16);
}

int main() {
  const int before = news - deletes, earlier = news;
  delete escape(new long);
  delete[] escape(new long[3]);
  delete escape(new (std::nothrow) long);
  delete[] escape(new (std::nothrow) long[3]);
  std::printf("%d made, %d left\n", news - earlier, news - deletes - before);
}
