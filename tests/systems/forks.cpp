// Children that are forked while another thread has the loader's lock. Linked with and without whole-process tracking.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <optional>
#include <tenure/handle.hpp>
#include <thread>

#include "../process/scenario.hpp"

namespace {

using descriptor = tenure::handle<int, close, -1>;

NOINLINE void lose_handle(bool fixed) {
  auto* null = escape(new descriptor(open("/dev/null", O_RDONLY)));
  if (fixed) delete null;
}

/// Only libgcc's unwinder can pass a signal's frame.
void lose_handle_in_handler(bool fixed) {
  static bool is_fixed;
  is_fixed = fixed;
  std::signal(SIGUSR1, [](int) { lose_handle(is_fixed); });
  kill(getpid(), SIGUSR1);
}

/// A thread that stays in dl_iterate_phdr while this exists. Before glibc 2.35, a hooked call may wait for it.
class lock_holder {
 public:
  lock_holder() {
    for (enter_ = true; !entered_;) usleep(1000);
  }
  ~lock_holder() {
    leave_ = true;
    thread_.join();
  }

 private:
  static int stay(dl_phdr_info*, std::size_t, void* context) {
    auto& self = *static_cast<lock_holder*>(context);
    for (self.entered_ = true; !self.leave_;) usleep(1000);
    return 1;
  }

  std::atomic<bool> enter_{false}, entered_{false}, leave_{false};
  std::thread thread_{[this] {
    while (!enter_) usleep(1000);
    dl_iterate_phdr(stay, this);
  }};
};

int status_of(pid_t child) {
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/// Ends this process with the status of a child that runs `body` and exits. A child that hangs gives 142.
template <class Body>
void in_child_of_holder(Body body, pid_t (*make_child)() = fork) {
  std::optional<lock_holder> holder{std::in_place};
  if (const pid_t child = make_child()) {
    const int status = status_of(child);
    holder.reset();
    std::exit(status);
  }
  alarm(50);
  on_clean_stack(body);
  wipe_stack();
  std::exit(0);
}

template <class Work>
void fork_often_during(Work work) {
  std::atomic<bool> done{false};
  std::thread worker([&] {
    while (!done) work();
  });
  for (int round = 0; round < 100; ++round) {
    usleep(500);
    const pid_t child = fork();
    if (child == 0) {
      alarm(50);
      lose_handle_in_handler(true);
      _exit(0);
    }
    EXPECT(status_of(child) == 0);
  }
  done = true;
  worker.join();
}

void* open_plugin() {
  void* plugin = dlopen(beside_program("libsystems_plugin.so").c_str(), RTLD_NOW);
  EXPECT(plugin != nullptr);
  return plugin;
}

/// For dl_iterate_phdr: a child will find the plugin listed but unmapped, as it is in the middle of dlclose.
int withhold_plugin_from_children(dl_phdr_info* info, std::size_t, void*) {
  if (std::strstr(info->dlpi_name, "systems_plugin") == nullptr) return 0;
  std::size_t size = 0;
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    if (info->dlpi_phdr[i].p_type == PT_LOAD) size = info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz;
  }
  return madvise(reinterpret_cast<void*>(info->dlpi_addr), size, MADV_DONTFORK) == 0;
}

}  // namespace

SCENARIO(no_child) { lose_handle(fixed); }

SCENARIO(child) {
  in_child_of_holder([&] { lose_handle(fixed); });
}

SCENARIO(child_in_handler) {
  in_child_of_holder([&] { lose_handle_in_handler(fixed); });
}

SCENARIO(child_with_a_thread) {
  in_child_of_holder([&] {
    std::thread(pause).detach();
    lose_handle(fixed);
  });
}

SCENARIO(child_of_clone) {
  in_child_of_holder([&] { lose_handle(fixed); },
                     [] { return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); });
}

SCENARIO(child_with_half_a_library) {
  open_plugin();
  EXPECT(dl_iterate_phdr(withhold_plugin_from_children, nullptr) == 1);
  in_child_of_holder([&] {
    const tenure::report found = leaks_of([&] { lose_handle_in_handler(fixed); });
    if (!found.clean()) std::fputs(tenure::to_string(found).c_str(), stderr);
    _exit(found.clean() ? 0 : 23);  // exit would run the plugin's destructors.
  });
}

SCENARIO(forks_during_exceptions) {
  fork_often_during([] {
    try {
      throw 1;
    } catch (int) {
    }
  });
}

SCENARIO(forks_during_unloading) {
  fork_often_during([] { dlclose(open_plugin()); });
}

// The child of vfork cannot see the holder, but shares the lock with it.
SCENARIO(vfork_leaves_the_lock_alone) {
  static std::atomic<bool> child_started{false}, intruded{false};
  static std::optional<lock_holder> holder;
  std::thread intruder([] {
    while (!child_started) usleep(1000);
    dl_iterate_phdr([](dl_phdr_info*, std::size_t, void*) { return +(intruded = true); }, nullptr);
  });
  std::thread releaser([] {
    while (!child_started) usleep(1000);
    usleep(100000);
    EXPECT(!intruded);
    holder.reset();
  });
  holder.emplace();
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child == 0) {
    child_started = true;  // NOLINT(clang-analyzer-unix.Vfork)
    lose_handle_in_handler(true);
    _exit(0);
  }
  EXPECT(status_of(child) == 0);
  releaser.join();
  intruder.join();
}
