// Hostile loads. Each is bounded in count, must not hang or crash, and ends with one leak unless it is the fixed twin.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <tenure/allocator.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/options.hpp>
#include <thread>

#include "scenario.hpp"

namespace {

using descriptor = tenure::handle<tenure::kinds::descriptor>;

/// Threads that acquire and release everything that tenure tracks, for as long as it lives.
class background_load {
 public:
  explicit background_load(int count, void (*extra)() = nullptr) {
    for (int i = 0; i < count; ++i) {
      threads_.emplace_back([this, i, extra] {
        std::vector<std::vector<char>> ring(16);
        for (unsigned round = 0; !done_; ++round) {
          ring[round % 16] =
              std::vector<char>(1 + (round * 97 + static_cast<unsigned>(i)) % (round % 512 == 0 ? 300000 : 500));
          const std::vector<int, tenure::allocator<int>> tracked(3);
          if (round % 64 != 0) continue;
          munmap(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192);
          std::fclose(std::fopen("/dev/null", "r"));
          if (extra != nullptr && i == 0) extra();
          usleep(200);
        }
      });
    }
  }
  background_load(const background_load&) = delete;
  background_load& operator=(const background_load&) = delete;
  ~background_load() {
    done_ = true;
    for (std::thread& each : threads_) each.join();
  }

 private:
  std::atomic<bool> done_{false};
  std::vector<std::thread> threads_;
};

void expect_clean(const tenure::report& found) {
  if (!found.clean()) std::fputs(tenure::to_string(found).c_str(), stderr);
  EXPECT(found.clean());
}

long resident_kilobytes() {
  std::FILE* file = std::fopen("/proc/self/statm", "r");
  long size = 0, resident = 0;
  EXPECT(std::fscanf(file, "%ld %ld", &size, &resident) == 2);
  std::fclose(file);
  return resident * 4;
}

/// Runs `round` many times, and expects memory to stay level after the first tenth.
template <class Round>
void expect_flat_memory(int rounds, Round round) {
  long before = 0;
  for (int i = 0; i < rounds; ++i) {
    if (i == rounds / 10) before = resident_kilobytes();
    round();
  }
  const long growth = resident_kilobytes() - before;
  std::printf("%ld KB more after %d rounds\n", growth, rounds);
  EXPECT(growth < 1024);
}

void load_and_unload() {
  static const std::string path = beside_program("libfirst_plugin.so");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  EXPECT(library != nullptr);
  std::free(reinterpret_cast<void* (*)(std::size_t)>(dlsym(library, "plugin_allocate"))(8));
  dlclose(library);
}

struct list_node {
  list_node* next;
};

}  // namespace

SCENARIO(scans_among_64_threads) {
  tenure::configure("stop_timeout=20000");
  {
    const background_load load(64);
    for (int round = 0; round < 20; ++round) {
      const tenure::leak_check check(tenure::threads::current);
      hidden block;
      if (round % 2 == 0) in_own_frame([&] { block = hidden(std::malloc(1 << 20)); });
      const tenure::report found = check.report();
      for (const std::string& gap : found.gaps) std::fprintf(stderr, "%s\n", gap.c_str());
      EXPECT(found.gaps.empty() &&
             found.lost.count + found.possibly_lost.count + found.reachable.count >= (round % 2 == 0 ? 1U : 0U));
      EXPECT(round % 2 == 0 || found.clean());
      std::free(block.get());
    }
    // Whatever the other threads hold at any moment, none of it is lost.
    for (int round = 0; round < 20; ++round) {
      const tenure::leak_check check;
      usleep(2000);
      for (const tenure::finding& each : failures(check.report())) {
        EXPECT(each.resource == tenure::resource_class::wrapped || each.resource == tenure::resource_class::descriptor);
      }
    }
  }
  lose_block(fixed, 4242);
}

SCENARIO(scans_while_threads_start) {
  tenure::configure("stop_timeout=20000");
  std::atomic<bool> done{false};
  std::thread starter([&] {
    for (int i = 0; i < 2000; ++i) std::thread([] {}).join();
    done = true;
  });
  while (!done) {
    const tenure::leak_check check(tenure::threads::current);
    void* block = escape(std::malloc(8));
    EXPECT(check.report().gaps.empty());
    std::free(block);
  }
  starter.join();
  lose_block(fixed, 4242);
}

SCENARIO(short_threads) {
  expect_flat_memory(2500, [] {
    void* blocks[4] = {};
    std::thread threads[4];
    for (int i = 0; i < 4; ++i) threads[i] = std::thread([&blocks, i] { blocks[i] = std::malloc(100); });
    for (std::thread& each : threads) each.join();
    for (void* each : blocks) std::free(each);
    tenure::leak_check().dismiss();
  });
  lose_block(fixed, 4242);
}

SCENARIO(forks_under_load) {
  {
    const background_load load(3, [] {
      const tenure::leak_check check(tenure::threads::current);
      const std::vector<char> survivor(10);
      EXPECT(check.report().verdict() != tenure::verdict::failed);
    });
    for (int i = 0; i < 1000; ++i) {
      const bool leaks = i % 250 == 0;
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        tenure::configure("symbolizer=none:log_path=/dev/null:json=");
        static std::vector<char> survivor(10);
        in_own_frame([&] {
          const std::vector<int, tenure::allocator<int>> tracked(3);
          if (leaks) open("/dev/null", O_RDONLY);
        });
        std::exit(0);
      }
      int status = 0;
      EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == (leaks ? 23 : 0));
    }
  }
  lose_block(fixed, 4242);
}

SCENARIO(loading_and_unloading) {
  expect_flat_memory(3000, load_and_unload);
  {
    const background_load load(2, load_and_unload);
    for (int round = 0; round < 300; ++round) {
      const tenure::leak_check check(tenure::threads::current);
      const std::vector<char> survivor(10);
      expect_clean(check.report());
    }
  }
  lose_block(fixed, 4242);
}

SCENARIO(signals_during_allocation) {
  static std::atomic<int> handled;
  std::signal(SIGALRM, [](int) {
    const descriptor wrapped(open("/dev/null", O_RDONLY));
    close(dup(wrapped.get()));
    ++handled;
  });
  const itimerval often{{0, 200}, {0, 200}}, never{};
  setitimer(ITIMER_REAL, &often, nullptr);
  for (unsigned round = 0; handled < 5000; ++round) {
    const std::vector<int, tenure::allocator<int>> tracked(1 + round % 100);
    if (round % 1000 == 0) expect_clean(leaks_of([] { lose_block(true); }));
  }
  setitimer(ITIMER_REAL, &never, nullptr);
  lose_block(fixed, 4242);
}

SCENARIO(exit_under_load) {
  tenure::configure("stop_timeout=20000");
  for (int i = 0; i < 8; ++i) {
    std::thread([] {
      for (;;) lose_block(true, 100);
    }).detach();
  }
  std::thread([&] {
    usleep(20000);
    lose_block(fixed, 4242);
    wipe_stack();
    std::exit(0);
  }).join();
}

SCENARIO(small_stacks) {
  static bool twin;
  twin = fixed;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  EXPECT(pthread_attr_setstacksize(&attributes,
                                   static_cast<std::size_t>(std::max<long>(64 * 1024, PTHREAD_STACK_MIN))) == 0);
  const auto body = [](void*) -> void* {
    EXPECT(failures(leaks_of([] { lose_block(false); })).size() == 1);
    lose_block(twin, 4242);
    wipe_stack();
    std::exit(0);
  };
  pthread_t thread{};
  EXPECT(pthread_create(&thread, &attributes, body, nullptr) == 0);
  pthread_join(thread, nullptr);
}

SCENARIO(long_list) {
  static list_node* volatile head;
  in_own_frame([] {
    for (int i = 0; i < 10000000; ++i) head = new list_node{head};
  });
  if (!fixed) head = nullptr;
}

// NOLINTBEGIN(misc-no-recursion)
static void* take_right_turn(unsigned path, int depth);

/// A block whose stack spells `path`, from the lowest bit inwards, and whose size is `path` if that is small.
static NOINLINE void* enter_maze(unsigned path, int depth = 0) {
  if (depth == 16) return escape(std::malloc(path % 8192));
  return escape((path >> depth & 1) != 0 ? take_right_turn(path, depth) : enter_maze(path, depth + 1));
}

static NOINLINE void* take_right_turn(unsigned path, int depth) { return escape(enter_maze(path, depth + 1)); }
// NOLINTEND(misc-no-recursion)

static void roam_maze(unsigned first, unsigned count) {
  for (unsigned i = 0; i < count; ++i) std::free(enter_maze(first + i * 40503));
}

SCENARIO(many_passing_stacks) {
  roam_maze(0, 1U << 16);
  lose_block(fixed, 4242);
}

SCENARIO(many_live_stacks) {
  static void* volatile blocks[1U << 14];
  for (unsigned i = 0; i < std::size(blocks); ++i) blocks[i] = enter_maze(i * 40503);
  lose_block(fixed, 4242);
}

SCENARIO(stacks_are_collected_under_load) {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (unsigned number = 0; number < 4; ++number) {
    threads.emplace_back([number, fixed] {
      for (unsigned path = 1 + number; path < 8192; path += 100) {
        void* block = enter_maze(path);
        roam_maze(path, 1000);
        if (fixed) std::free(block);
      }
    });
  }
  for (int round = 0; round < 40; ++round) {
    const pid_t child = fork();
    if (child == 0) roam_maze(0, 10000), _exit(0);
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
  }
  for (std::thread& each : threads) each.join();
}

SCENARIO(many_leaking_stacks) {
  auto** const holder = static_cast<void**>(escape(std::calloc(2000, sizeof(void*))));
  for (unsigned path = 1; path <= 4000; ++path) {
    void* block = enter_maze(path);
    if (fixed) std::free(block);
    if (path % 2 == 0) holder[path / 2 - 1] = block;
  }
  if (fixed) std::free(static_cast<void*>(holder));
}

SCENARIO(exhausts_memory) {
  lose_block(fixed);
  static list_node* volatile head;
  while (void* block = std::malloc(1000)) head = new (block) list_node{head};
}

SCENARIO(exhausts_descriptors) {
  std::vector<int> all;
  for (int each; (each = open("/dev/null", O_RDONLY)) >= 0;) all.push_back(each);
  for (const int each : all) {
    if (fixed) close(each);
  }
}
