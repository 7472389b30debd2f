// Has the kernel refuse the system call that REFUSE names, just before the check at exit.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <thread>

#include "scenario.hpp"

#define CALL(name) \
  { #name, SYS_##name }

namespace {

void refuse(const std::string& name) {
  const std::map<std::string, unsigned> numbers{
      CALL(mmap),           CALL(munmap),
      CALL(madvise),        CALL(mprotect),
      CALL(mincore),        CALL(openat),
      CALL(read),           CALL(pread64),
      CALL(getdents64),     CALL(readlinkat),
      CALL(getcwd),         CALL(fcntl),
      CALL(close),          CALL(process_vm_readv),
      CALL(membarrier),     CALL(rt_sigaction),
      CALL(rt_sigprocmask), CALL(rt_tgsigqueueinfo),
      CALL(tgkill),         CALL(nanosleep),
      CALL(memfd_create),   CALL(ftruncate),
      CALL(pipe2),          CALL(clone),
      CALL(clone3),         CALL(wait4),
      CALL(ppoll),          CALL(write),
      CALL(newfstatat),     CALL(prlimit64),
      CALL(getsockopt),     CALL(sigaltstack),
#ifdef __x86_64__
      CALL(readlink),       CALL(vfork),
      CALL(poll),           CALL(rename),
#endif
  };
  const auto found = numbers.find(name);
  if (found == numbers.end()) return;  // This processor has no such call.
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, found->second, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{4, steps};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

}  // namespace

SCENARIO(refused_call) {
  static std::atomic<bool> running;
  static void* volatile large = std::malloc(4 << 20);
  *static_cast<void**>(large) = std::malloc(8);
  std::thread([] {
    const std::vector<char> only_on_this_stack(10);
    for (running = true;;) usleep(1000);
  }).detach();
  while (!running) usleep(1000);
  lose_block(fixed, 4242);
  refuse(std::getenv("REFUSE"));
}
