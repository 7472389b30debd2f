#include <cerrno>

extern "C" void* fopen(const char*, const char*) {
  errno = ENOTSUP;
  return nullptr;
}
