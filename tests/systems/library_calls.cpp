// Hooked functions whose home, version or existence depends on the C library.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../process/scenario.hpp"

extern "C" int open_shared_memory(), open_queue(), open_terminal();

static void lose_descriptor(int descriptor, bool fixed) {
  if (descriptor < 0) std::perror("no descriptor");
  EXPECT(descriptor >= 0);
  if (fixed) close(descriptor);
}

static void lose_from_plugin(const char* name, bool fixed) {
  void* plugin = dlopen(beside_program("libsystems_plugin.so").c_str(), RTLD_NOW);
  EXPECT(plugin != nullptr);
  lose_descriptor(reinterpret_cast<int (*)()>(dlsym(plugin, name))(), fixed);
}

SCENARIO(shm_open_in_program) { lose_descriptor(open_shared_memory(), fixed); }
SCENARIO(mq_open_in_program) { lose_descriptor(open_queue(), fixed); }
SCENARIO(openpty_in_program) { lose_descriptor(open_terminal(), fixed); }
SCENARIO(shm_open_in_plugin) { lose_from_plugin("open_shared_memory", fixed); }
SCENARIO(mq_open_in_plugin) { lose_from_plugin("open_queue", fixed); }
SCENARIO(openpty_in_plugin) { lose_from_plugin("open_terminal", fixed); }

// The version from before glibc 2.22 refuses an empty buffer, and seeks the wrong way from the end.
SCENARIO(memory_stream) {
  static char text[] = "abcdefgh";
  std::FILE* empty = fmemopen(text, 0, "r");
  EXPECT(empty != nullptr);
  std::fclose(empty);
  std::FILE* stream = fmemopen(text, 8, "r");
  EXPECT(std::fseek(stream, -2, SEEK_END) == 0 && std::fgetc(stream) == 'g');
  if (fixed) std::fclose(stream);
}

#ifdef HAS_PIDFD_SPAWN
NOINLINE static int spawn_with(decltype(pidfd_spawn) spawn, const char* program) {
  char name[] = "true";
  char* const arguments[] = {name, nullptr};
  int descriptor = -1;
  EXPECT(spawn(&descriptor, program, nullptr, nullptr, arguments, environ) == 0);
  EXPECT(wait(nullptr) > 0);
  return descriptor;
}

SCENARIO(calls_pidfd_spawn) { lose_descriptor(spawn_with(pidfd_spawn, "/bin/true"), fixed); }
SCENARIO(calls_pidfd_spawnp) { lose_descriptor(spawn_with(pidfd_spawnp, "true"), fixed); }
#endif

#ifdef HAS_OPENAT2
SCENARIO(calls_openat2) {
  open_how how{};
  how.flags = O_RDONLY;
  lose_descriptor(openat2(AT_FDCWD, "/dev/null", &how, sizeof how), fixed);
}
#endif
