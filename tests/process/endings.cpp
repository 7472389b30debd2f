// Ways to end without the check at exit, and things that a program does to stderr before it.
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "scenario.hpp"

namespace {

/// Ends in the way that END names.
void end() {
  const std::string way = std::getenv("END");
  if (way == "_exit") _exit(0);
  if (way == "_Exit") std::_Exit(0);
  if (way == "quick_exit") std::quick_exit(0);
  if (way == "exit_group") syscall(SYS_exit_group, 0);
  if (way == "last_thread") syscall(SYS_exit, 0);
  if (way == "signal") raise(SIGKILL);
}

NOINLINE void free_twice(bool fixed) {
  const hidden block(std::malloc(32));
  std::free(block.get());
  if (!fixed) std::free(block.get());
}

NOINLINE void close_twice(bool fixed) {
  const int file = open("/dev/null", O_RDONLY);
  close(file);
  if (!fixed) close(file);
}

}  // namespace

SCENARIO(ends) {
  lose_block(fixed);
  end();
}

SCENARIO(checks_itself_and_ends) {
  EXPECT(leaks_of([] { lose_block(true); }).clean());
  end();
}

SCENARIO(frees_twice_and_ends) {
  free_twice(fixed);
  end();
}

SCENARIO(closes_twice_and_ends) {
  close_twice(fixed);
  end();
}

SCENARIO(child_ends) {
  if (fork() == 0) {
    free_twice(fixed);
    end();
  }
  int status = 0;
  wait(&status);
  std::printf("%d\n", WEXITSTATUS(status));
}

SCENARIO(data_file_takes_stderr) {
  lose_block(fixed);
  const std::string way = std::getenv("CLOSE");
  if (way == "others_first") syscall(436 /* close_range */, 3, ~0U, 0);
  for (int number = 2; number < (way == "all" ? 1024 : 3); ++number) close(number);
  if (way == "range") syscall(436, 2, ~0U, 0);
  EXPECT(write(open(std::getenv("DATA"), O_WRONLY | O_CREAT, 0600), "data\n", 5) == 5);
}

// It, or unless fixed a child, lets go of the streams, and lives until the test closes its input.
SCENARIO(detaches) {
  if (!fixed && fork() != 0) return;
  const int nothing = open("/dev/null", O_WRONLY);
  dup2(nothing, STDOUT_FILENO);
  dup2(nothing, STDERR_FILENO);
  char key = 0;
  _exit(static_cast<int>(read(STDIN_FILENO, &key, 1)));
}
