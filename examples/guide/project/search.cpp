#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tenure/handle.hpp>

bool contains(const char* path, const char* word) {
  const tenure::handle<FILE*, fclose> file{std::fopen(path, "r")};
  if (!file) return false;
  char* line = nullptr;
  std::size_t size = 0;
  while (getline(&line, &size, file.get()) > 0) {
    if (std::strstr(line, word) != nullptr) return true;
  }
  std::free(line);
  return false;
}
