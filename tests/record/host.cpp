// Loads a plugin until the input ends, and unloads it. Built with tracking off.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <tenure/recorder.hpp>

int main(int count, char** words) {
  if (count != 2) return 64;
  tenure::recorder untracked(STDOUT_FILENO);
  untracked.capture();
  std::puts(untracked.recording() ? "recording" : untracked.error().c_str());

  void* const plugin = dlopen(words[1], RTLD_NOW);
  while (std::getchar() != EOF) {
  }
  if (plugin == nullptr || dlclose(plugin) != 0) return 1;
  std::puts(dlopen(words[1], RTLD_NOW | RTLD_NOLOAD) == nullptr ? "unloaded" : "still loaded");
  usleep(50000);  // A thread that was left running would wake in code that is gone.
  return 0;
}
