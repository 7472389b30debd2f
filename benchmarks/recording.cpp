// What recording twice a second costs a program that allocates and frees as fast as it can, and how large frames get.
// usage: recording [LIVE_BLOCKS [SECONDS_A_TURN [TURNS]]]
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <random>
#include <string>
#include <tenure/process.hpp>
#include <tenure/recorder.hpp>
#include <utility>
#include <vector>

namespace {

template <std::size_t Site>
__attribute__((noinline)) void* allocate(std::size_t bytes) {
  void* const block = std::malloc(bytes + Site);
  *static_cast<char*>(block) = 1;
  return block;
}

template <std::size_t... Site>
constexpr std::array<void* (*)(std::size_t), sizeof...(Site)> list_sites(std::index_sequence<Site...>) {
  return {allocate<Site>...};
}

class workload {
 public:
  explicit workload(std::size_t size) : blocks_(size) {
    for (void*& block : blocks_) block = any_block();
  }
  workload(const workload&) = delete;
  workload& operator=(const workload&) = delete;
  ~workload() {
    for (void* block : blocks_) std::free(block);
  }

  /// Replaces random blocks for that long, and returns how many a second.
  double churn(double seconds) {
    const auto start = std::chrono::steady_clock::now();
    double elapsed = 0, replaced = 0;
    while (elapsed < seconds) {
      for (int step = 0; step < 10000; ++step) {
        void*& block = blocks_[random_() % blocks_.size()];
        std::free(block);
        block = any_block();
      }
      replaced += 10000;
      elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    return replaced / elapsed;
  }

 private:
  void* any_block() {
    static constexpr auto sites = list_sites(std::make_index_sequence<32>());
    return sites[random_() % sites.size()](16 + random_() % 96);
  }

  std::vector<void*> blocks_;
  std::minstd_rand random_;
};

double other_threads_seconds() {
  timespec own{}, all{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
  return static_cast<double>(all.tv_sec - own.tv_sec) + static_cast<double>(all.tv_nsec - own.tv_nsec) / 1e9;
}

std::size_t longest_line(const char* path) {
  std::ifstream file(path);
  std::size_t longest = 0;
  for (std::string line; std::getline(file, line);) longest = std::max(longest, line.size() + 1);
  return longest;
}

}  // namespace

int main(int count, char** words) {
  const long blocks = count > 1 ? std::atol(words[1]) : 1000000;
  const double seconds = count > 2 ? std::atof(words[2]) : 3;
  const int turns = count > 3 ? std::atoi(words[3]) : 7;
  char path[] = "/tmp/tenure-recording-XXXXXX";
  if (blocks < 1 || !(seconds > 0) || turns < 1) {
    std::fputs("usage: recording [LIVE_BLOCKS [SECONDS_A_TURN [TURNS]]], each above 0\n", stderr);
    return 2;
  }
  if (close(mkstemp(path)) != 0) return std::perror(path), 1;

  workload work(static_cast<std::size_t>(blocks));
  work.churn(seconds);
  std::vector<double> slowdowns;
  std::size_t largest_frame = 0;
  double frames = 0, all_frames = 0;
  for (int turn = 0; turn < turns; ++turn) {
    const double plain = work.churn(seconds);
    tenure::recorder recorder(path, 500);
    if (!recorder.recording()) return std::puts(recorder.error().c_str()), 1;
    slowdowns.push_back(plain / work.churn(seconds) - 1);
    frames += static_cast<double>(recorder.frames() - recorder.dropped());
    recorder.stop();
    all_frames += static_cast<double>(recorder.frames());
    largest_frame = std::max(largest_frame, longest_line(path));
  }
  unlink(path);
  std::sort(slowdowns.begin(), slowdowns.end());
  std::printf("%ld live blocks: largest frame %zu bytes, %.1f frames a second, slowdown %.1f%% (%.1f%% to %.1f%%)\n",
              blocks, largest_frame, frames / turns / seconds, 100 * slowdowns[slowdowns.size() / 2],
              100 * slowdowns.front(), 100 * slowdowns.back());
  std::printf("a frame takes %.1f ms of processor time\n", 1000 * other_threads_seconds() / all_frames);
  return largest_frame > 0 && largest_frame <= 64000 ? 0 : 1;
}
