#include <cstdlib>

extern "C" void* library_make(std::size_t size) { return std::malloc(size); }
