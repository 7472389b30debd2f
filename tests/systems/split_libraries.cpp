// Calls that were in librt and libutil before glibc 2.34. Built into a program that is linked --as-needed, where
// tenure's hooks leave nothing that needs those libraries, and into a plugin.
#include <fcntl.h>
#include <mqueue.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

namespace {

struct unique_name {
  char text[40];
  unique_name() { std::snprintf(text, sizeof text, "/tenure-test-%d", getpid()); }
};

}  // namespace

// Each returns a descriptor or -1. shm_unlink and mq_unlink have no hooks, so calling them would keep librt linked.
extern "C" {

int open_shared_memory() {
  const unique_name name;
  const int descriptor = shm_open(name.text, O_RDWR | O_CREAT, 0600);
  char path[60];
  std::snprintf(path, sizeof path, "/dev/shm%s", name.text);
  if (descriptor >= 0) unlink(path);
  return descriptor;
}

int open_queue() {
  const unique_name name;
  const int descriptor = mq_open(name.text, O_RDWR | O_CREAT, 0600, nullptr);
  if (descriptor >= 0) syscall(SYS_mq_unlink, name.text + 1);
  return descriptor;
}

int open_terminal() {
  int master = -1, slave = -1;
  if (openpty(&master, &slave, nullptr, nullptr, nullptr) == 0) close(slave);
  return master;
}
}
