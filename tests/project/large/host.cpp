// host PLUGIN [leak]: loads a plugin, calls it and unloads it.
#include <dlfcn.h>

#include <cstdio>

int main(int count, char** arguments) {
  void* plugin = dlopen(arguments[1], RTLD_NOW);
  if (plugin == nullptr) return std::fputs(dlerror(), stderr) + 1;
  reinterpret_cast<void (*)(int)>(dlsym(plugin, "work"))(count - 2);
  dlclose(plugin);
  return dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) != nullptr ? 3 : 0;
}
