// A server with three mistakes, for docs/servers.md. It makes up its own requests, and runs until it is stopped.
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>

struct session {
  char token[200];
};
std::map<long, session> sessions;

void log_in(long user) { sessions[user] = {}; }  // Nothing ever expires.

bool greet(long user) {
  char* greeting = strdup("Welcome back");
  if (user % 4 == 0) return false;  // NOLINT(clang-analyzer-unix.Malloc): the greeting is lost.
  std::free(greeting);
  return true;
}

bool send_avatar(long user) {
  const int picture = open("/dev/null", O_RDONLY);
  if (picture < 0 || user % 5 == 0) return false;  // The picture stays open.
  return close(picture) == 0;
}

int main() {
  for (long user = 1;; ++user) {
    log_in(user);
    greet(user);
    send_avatar(user);
    usleep(2000);
  }
}
