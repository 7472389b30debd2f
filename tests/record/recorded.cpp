// Programs that record themselves: recorded SCENARIO [PATH [HOW]]
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <tenure/allocator.hpp>
#include <tenure/leak_check.hpp>
#include <tenure/recorder.hpp>
#include <tenure/track.hpp>
#include <thread>
#include <vector>

namespace {

using samples = std::vector<int, tenure::allocator<int>>;

constexpr std::size_t page = 4096;

char* map_arena(std::size_t pages) {
  return static_cast<char*>(mmap(nullptr, pages * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void place_table(char* at) { tenure::track(at, 2 * page, "table"); }
void place_survivor(char* at) { tenure::track(at, 100, "survivor"); }

int known_layout(const char* path) {
  char* const arena = map_arena(8);
  std::printf("%" PRIuPTR "\n", reinterpret_cast<std::uintptr_t>(arena));
  tenure::recorder recorder(path, tenure::recorder::on_request);
  place_table(arena);
  recorder.capture();
  for (std::size_t at = 4; at < 7; ++at) place_survivor(arena + at * page + 200);
  recorder.capture();
  tenure::untrack(arena, 2 * page, "table");
  recorder.capture();
  for (std::size_t at = 4; at < 7; ++at) tenure::untrack(arena + at * page + 200, 100, "survivor");
  recorder.capture();
  return 0;
}

/// Takes a large frame for each line of input, and answers with the frames taken and dropped.
int obey(tenure::recorder& recorder) {
  if (!recorder.recording()) return std::puts(recorder.error().c_str()), 1;
  std::vector<samples> kept(4000, samples(1000));
  for (int key = 0; (key = std::getchar()) != EOF;) {
    if (key != '\n') continue;
    recorder.capture();
    std::printf("%" PRIu64 " %" PRIu64 "\n", recorder.frames(), recorder.dropped());
    std::fflush(stdout);
  }
  return 0;
}

int wait_for_input() {
  const samples kept(1000);
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  return 0;
}

int end_with_a_global(const std::string& how) {
  static const samples kept(1000);
  if (how == "exit") std::exit(0);
  if (how == "other_thread") std::thread([] { std::exit(0); }).join();
  return 0;
}

int fork_often(const char* path) {
  tenure::recorder recorder(path, 1);
  const std::vector<samples> kept(2000, samples(10));
  for (int round = 0; round < 50; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      { const samples own(100); }
      recorder.capture();
      recorder.stop();
      std::exit(0);
    }
    int status = 1;
    if (waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  recorder.capture();
  return 0;
}

/// Closes every descriptor as a daemon does, and then takes all their numbers.
int take_its_descriptors(const char* path) {
  tenure::recorder recorder(path, tenure::recorder::on_request);
  recorder.capture();
  for (int number = 3; number < 1000; ++number) dup2(STDOUT_FILENO, number);
  recorder.capture();
  recorder.stop();
  int closed = 0;
  for (int number = 3; number < 1000; ++number) closed += close(number) == 0;
  std::printf("%d", closed);
  return 0;
}

int leave_signals_and_numbers(const char* path) {
  const int lowest = open("/dev/null", O_RDONLY);
  close(lowest);
  tenure::recorder recorder(path, tenure::recorder::on_request);
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGTERM);
  const samples kept(10);
  recorder.capture();
  int got = 0;
  const int next = open("/dev/null", O_RDONLY);
  close(next);
  return sigwait(&wanted, &got) == 0 && next == lowest && wait(nullptr) == -1 ? 0 : 1;
}

void* volatile escaped;

__attribute__((noinline)) void lose_a_block() {
  escaped = std::malloc(77);
  escaped = nullptr;
}

int check_while_recording(const char* path, bool faulty) {
  tenure::leak_check check;
  tenure::recorder recorder(path, 5);
  if (faulty) lose_a_block();
  recorder.capture();
  const tenure::report left = check.settle();
  std::fputs(tenure::to_json(left).c_str(), stdout);
  return 0;
}

tenure::recorder* lasting_recorders(const std::string& path) {
  static tenure::recorder all[] = {tenure::recorder((path + "1").c_str(), 5), tenure::recorder((path + "2").c_str()),
                                   tenure::recorder((path + "3").c_str(), tenure::recorder::on_request)};
  return all;
}

/// Each thread starts the next and ends. The last asks for the only frame of the third recorder.
void* relay(void* recorders) {
  static int left = 2000;
  usleep(200);
  pthread_t next;
  if (--left == 0) {
    static_cast<tenure::recorder*>(recorders)[2].capture();
  } else if (pthread_create(&next, nullptr, relay, recorders) != 0) {
    std::abort();
  }
  pthread_detach(pthread_self());
  return nullptr;
}

/// The kernel polls such a ring on a thread of the process for as long as it is open.
bool start_kernel_worker() {
  constexpr long io_uring_setup = 425;
  std::uint32_t parameters[30] = {0, 0, 2};  // struct io_uring_params, with IORING_SETUP_SQPOLL.
  return syscall(io_uring_setup, 1, parameters) >= 0;
}

int end_main_first(const std::string& how, const char* path) {
  tenure::recorder* const recorders = lasting_recorders(path);
  if (how == "relay") relay(recorders);
  if (how == "io_uring" && !start_kernel_worker()) return 77;
  if (how == "no_descriptors") {
    std::thread([] { pthread_exit(nullptr); }).join();  // Its first call opens the unwinder's library.
    const rlimit only_standard{3, 3};
    setrlimit(RLIMIT_NOFILE, &only_standard);
  }
  pthread_exit(nullptr);
}

}  // namespace

int main(int count, char** words) {
  const std::string scenario = count > 1 ? words[1] : "";
  const char* const path = count > 2 ? words[2] : "";
  if (scenario == "layout") return known_layout(path);
  if (scenario == "wait") return wait_for_input();
  if (scenario == "global") return end_with_a_global(path);
  if (scenario == "fork") return fork_often(path);
  if (scenario == "daemon") return take_its_descriptors(path);
  if (scenario == "unnoticed") return leave_signals_and_numbers(path);
  if (scenario == "check" || scenario == "check_leak") return check_while_recording(path, scenario == "check_leak");
  if (scenario == "pthread_exit") pthread_exit(nullptr);
  if (scenario == "main_ends") return end_main_first(count > 3 ? words[3] : "", path);
  if (scenario == "exit") {
    const tenure::recorder recorder(path, 1);
    std::exit(0);
  }
  if (scenario == "obey") {
    tenure::recorder recorder(path, tenure::recorder::on_request);
    return obey(recorder);
  }
  if (scenario == "obey_descriptor") {
    tenure::recorder recorder(std::atoi(path), tenure::recorder::on_request);
    return obey(recorder);
  }
  return 64;
}
