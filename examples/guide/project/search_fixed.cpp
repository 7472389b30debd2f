#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tenure/handle.hpp>

bool contains(const char* path, const char* word) {
  const tenure::handle<FILE*, fclose> file{std::fopen(path, "r")};
  if (!file) return false;
  tenure::handle<char*, free> line;
  std::size_t size = 0;
  while (getline(line.inout(), &size, file.get()) > 0) {
    if (std::strstr(line.get(), word) != nullptr) return true;
  }
  return false;
}
