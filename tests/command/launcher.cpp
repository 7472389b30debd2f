// launcher [fork|vfork] WAY [PROGRAM ARGUMENT]: starts the program with an empty environment, or ends, in that way.
// After fork or vfork the child does so, and the parent prints its status.
#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <tenure/detail/os/system.hpp>

void* volatile escaped;

int print_status(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("%d\n", WEXITSTATUS(status));
  return 0;
}

int act(std::string_view way, char** words) {
  char* nothing[] = {nullptr};
  const char* const path = words[0];
  pid_t child = 0;
  if (way == "execl") execl(path, path, words[1], nullptr);
  if (way == "execlp") execlp(path, path, words[1], nullptr);
  if (way == "execle") execle(path, path, words[1], nullptr, nothing);
  if (way == "execv") execv(path, words);
  if (way == "execvp") execvp(path, words);
  if (way == "execve") execve(path, words, nothing);
  if (way == "execvpe") execvpe(path, words, nothing);
  if (way == "fexecve") fexecve(open(path, O_RDONLY | O_CLOEXEC), words, nothing);
#if __GLIBC_PREREQ(2, 34)
  if (way == "execveat") execveat(AT_FDCWD, path, words, nothing, 0);
#else
  if (way == "execveat") execve(path, words, nothing);
#endif
  if (way == "spawn" && posix_spawn(&child, path, nullptr, nullptr, words, nothing) == 0) print_status(child);
  if (way == "spawnp" && posix_spawnp(&child, path, nullptr, nullptr, words, nothing) == 0) print_status(child);
  if (way == "_exit") _exit(0);
  if (way == "assembly") tenure::detail::system_call(SYS_exit_group, 0);
  if (way == "killed") std::raise(SIGKILL);
  for (int at = 0; way == "leak" && at < 9; ++at) escaped = std::malloc(77);
  return 0;
}

int main(int /*count*/, char** words) {
  clearenv();
  const std::string_view first = words[1];
  if (first == "fork") {
    const pid_t child = fork();
    return child == 0 ? act(words[2], words + 3) : print_status(child);
  }
  if (first != "vfork") return act(first, words + 2);
  const pid_t child = vfork();
  if (child == 0) _exit(act(words[2], words + 3));
  return print_status(child);
}
