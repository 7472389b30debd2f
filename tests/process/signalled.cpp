// A program that is asked for reports by SIGUSR1. It takes one command a character from stdin, and answers each.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

static void* volatile remembered[100];
static volatile std::sig_atomic_t handled;
static struct sigaction found;

static void remember() {
  static int count = 0;
  remembered[count++] = std::malloc(1000);
}

static void count_and_chain(int number, siginfo_t* details, void* context) {
  handled = handled + 1;
  found.sa_sigaction(number, details, context);
}

static void install_handler() {
  struct sigaction action = {};
  action.sa_sigaction = count_and_chain;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGUSR1, &action, &found);
  while (sigaction(SIGUSR1, nullptr, &action) == 0 && action.sa_sigaction == count_and_chain) usleep(1000);
}

static void block_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

static void raise_in_child() {
  if (fork() == 0) {
    std::raise(SIGUSR1);
    std::exit(0);
  }
  wait(nullptr);
}

int main() {
  for (char command = 0; read(0, &command, 1) == 1;) {
    if (command == 'm') remember();
    if (command == 'h') install_handler();
    if (command == 'b') block_signals();
    if (command == 'r') std::raise(SIGUSR1);
    if (command == 'f') raise_in_child();
    if (command == 'e') pthread_exit(nullptr);
    std::printf("%d", static_cast<int>(handled));
    std::fflush(stdout);
  }
}
