// A library whose own search path alone leads to the plugins.
#include <dlfcn.h>

extern "C" void* open_library(const char* name) {
  void* volatile opened = dlopen(name, RTLD_NOW);
  return opened;
}
