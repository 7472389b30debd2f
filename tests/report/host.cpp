// A program that leaks, unless its second argument is "fixed", after making life hard in the way that its first names.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <tenure/leak_check.hpp>
#include <tenure/options.hpp>
#include <tenure/report.hpp>
#include <thread>

void* volatile escape;
volatile std::sig_atomic_t child_signals = 0;
bool fixed = false;

void lose_block() {
  escape = std::malloc(48);
  if (fixed) std::free(escape);
  escape = nullptr;
}

// Prints what the program can see of its children after a check has named its frames.
void watch_children() {
  std::signal(SIGCHLD, [](int) { child_signals = child_signals + 1; });
  const pid_t own = fork();
  if (own == 0) _exit(7);
  while (child_signals == 0) usleep(1000);
  tenure::leak_check check;
  lose_block();
  const tenure::report left = check.settle();
  int status = 0;
  const bool reaped_own = wait(&status) == own && WEXITSTATUS(status) == 7;
  std::printf("named=%d signals=%d own=%d others=%d\n", left.findings.at(0).stack.at(1).line != 0, child_signals,
              reaped_own, waitpid(-1, &status, WNOHANG | __WALL) != -1);
}

int main(int argc, char** argv) {
  const std::string_view way = argc > 1 ? argv[1] : "";
  fixed = argc > 2 && std::string_view(argv[2]) == "fixed";
  if (way == "children") {
    watch_children();
    return 0;
  }
  if (way == "thread") {
    std::thread(lose_block).join();
    return 0;
  }
  if (way == "configure") {
    tenure::configure("exitcode=42:show=listed");
  }
  if (way == "ignore_sigchld") std::signal(SIGCHLD, SIG_IGN);
  if (way == "chdir" && chdir("/") != 0) return 1;
  if (way == "close_stdio") {
    for (int descriptor = 0; descriptor < 3; ++descriptor) close(descriptor);
  }
  const rlimit nothing = {0, 0};
  if (way == "no_file_size") setrlimit(RLIMIT_FSIZE, &nothing);
  lose_block();
}
