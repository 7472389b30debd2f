// Loses one resource of each shipped kind that <tenure/process.hpp> also sees, unless the argument is "fixed".
#include <fcntl.h>

#include <cstring>
#include <string>
#include <tenure/kinds/addresses.hpp>
#include <tenure/kinds/attachment.hpp>
#include <tenure/kinds/child.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/kinds/directory.hpp>
#include <tenure/kinds/file.hpp>
#include <tenure/kinds/mapping.hpp>
#include <tenure/kinds/memory.hpp>
#include <tenure/kinds/message_queue.hpp>
#include <tenure/kinds/pthread.hpp>
#include <tenure/kinds/semaphore.hpp>
#include <tenure/kinds/system_v.hpp>
#include <tenure/kinds/timer.hpp>
#include <tenure/kinds/watch.hpp>

namespace {

namespace kinds = tenure::kinds;
bool fixed = false;

template <class Wrapper>
void finish(Wrapper wrapper) {
  if (!wrapper) std::abort();
  if (!fixed) static_cast<void>(wrapper.hand_over());
}

void* do_nothing(void* /*argument*/) { return nullptr; }

void use_kinds() {
  finish(tenure::handle<kinds::descriptor>{open("/dev/null", O_RDONLY)});
  finish(tenure::handle<kinds::file>{std::fopen("/dev/null", "r")});
  finish(tenure::handle<kinds::directory>{opendir("/")});
  finish(tenure::handle<kinds::mapping>{{mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192}});
  finish(tenure::handle<kinds::memory<char>>{strdup("text")});

  addrinfo numeric{};
  numeric.ai_flags = AI_NUMERICHOST;
  tenure::handle<kinds::addresses> found;
  if (found.init("127.0.0.1", nullptr, &numeric) != 0) std::abort();
  finish(std::move(found));

  static pthread_t thread;
  finish(tenure::embedded_owner<kinds::thread>{&thread, do_nothing, nullptr});
}

void use_kernel_kinds() {
  static timer_t timer;
  finish(tenure::embedded_owner<kinds::timer>{&timer, CLOCK_MONOTONIC});

  const tenure::handle<kinds::descriptor> events{inotify_init()};
  finish(tenure::handle<kinds::watch>{{events.get(), inotify_add_watch(events.get(), "/", IN_DELETE_SELF)}});

  const std::string name = "/tenure-kinds-" + std::to_string(getpid());
  finish(tenure::handle<kinds::semaphore>{sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0)});
  sem_unlink(name.c_str());
  finish(tenure::handle<kinds::message_queue>{mq_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600, nullptr)});
  mq_unlink(name.c_str());

  const int segment = shmget(IPC_PRIVATE, 4096, 0600), set = semget(IPC_PRIVATE, 1, 0600);
  const int queue = msgget(IPC_PRIVATE, 0600);
  finish(tenure::handle<kinds::attachment>{shmat(segment, nullptr, 0)});
  finish(tenure::handle<kinds::segment>{segment});
  finish(tenure::handle<kinds::semaphore_set>{set});
  finish(tenure::handle<kinds::queue>{queue});

  // Those three would outlive the test, so the child removes them, unseen by this process.
  tenure::handle<kinds::child> child{fork()};
  if (!child)
    _exit(fixed ? 0 : kinds::segment::close(segment) | kinds::semaphore_set::close(set) | kinds::queue::close(queue));
  siginfo_t ended{};
  if (waitid(P_PID, static_cast<id_t>(child.get()), &ended, WEXITED | WNOWAIT) != 0 || ended.si_status != 0)
    std::abort();
  finish(std::move(child));
}

}  // namespace

int main(int argc, char** argv) {
  fixed = argc > 1 && std::strcmp(argv[1], "fixed") == 0;
  use_kernel_kinds();
  use_kinds();
}
