// growth_cycles SCENARIO faulty|fixed [MAX_CYCLES [MAX_SECONDS]]: prints the report of check_growth as JSON, and as
// text to stderr.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <tenure/growth.hpp>
#include <tenure/handle.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <thread>
#include <vector>

static bool faulty;
static unsigned cycle;
static void* volatile escaped;
static std::map<unsigned, std::vector<char>> cursors;

static void require(bool condition) {
  if (!condition) std::abort();
}

static void reachable_map() {
  cursors[cycle].resize(512);
  if (!faulty) cursors.erase(cycle);
}

static void one_in_ten() {
  static std::deque<void*> kept(20000);
  void* block = std::malloc(40);
  if (faulty && cycle % 10 == 7) return kept[cycle] = block, void();
  std::free(escaped = block);
}

static void doubling() {
  static std::vector<int> log;
  if (!faulty) log.clear();
  log.push_back(1);
}

static void two_appenders() {
  static std::vector<int> log;
  if (!faulty) log.clear();
  if (cycle % 3 == 1) {  // NOLINT(bugprone-branch-clone): two sites.
    log.push_back(1);
  } else {
    log.push_back(2);
  }
}

static void table_of_entries() {
  static std::vector<std::unique_ptr<long>> entries;
  entries.push_back(std::make_unique<long>());
  if (!faulty) entries.clear();
}

static void lost_tree() {
  auto* tree = new std::vector<int>(100);
  if (!faulty) delete tree;
  escaped = tree;
  escaped = nullptr;
}

static void bounded_cache() {
  cursors[cycle].resize(16);
  if (!faulty && cursors.size() > 1500) cursors.erase(cursors.begin());
}

static void sawtooth() {
  cursors[cycle].resize(16);
  if (!faulty && cursors.size() == 300) cursors.clear();
}

static void random_eviction() {
  static std::minstd_rand random;
  static std::vector<std::unique_ptr<char[]>> slots(400);
  if (faulty) slots.emplace_back();
  std::unique_ptr<char[]>& slot = faulty ? slots.back() : slots[random() % slots.size()];
  if (random() % 2 == 0) {
    slot = std::make_unique<char[]>(16);
  } else {
    slot = std::make_unique<char[]>(900);
  }
}

static void beside_a_queue() {
  static std::forward_list<int> requests(20000);
  static std::forward_list<std::array<char, 4088>> history;
  requests.pop_front();
  history.emplace_front();
  if (!faulty) history.pop_front();
}

/// Is full from the start, and has more entries than the run replaces.
static void large_cache() {
  static std::vector<std::vector<char>> slots(20000, std::vector<char>(64));
  if (cycle % 3 == 0) {
    slots[cycle] = std::vector<char>(faulty ? 4000 : 32);
  } else {
    slots[cycle] = std::vector<char>(80);
  }
}

static void beside_a_pool() {
  static int pool[400];
  if (cycle == 1) std::generate(std::begin(pool), std::end(pool), [] { return open("/dev/null", O_RDONLY); });
  close(pool[cycle % 400]);
  const int opened = open("/dev/zero", O_RDONLY);
  if (!faulty) close(opened);
}

static void descriptors() {
  const int opened = open("/dev/null", O_RDONLY);
  require(opened >= 0);
  if (!faulty) close(opened);
}

static void wrapped_descriptors() {
  static std::deque<tenure::handle<tenure::kinds::descriptor>> kept(2000);
  tenure::handle<tenure::kinds::descriptor> opened{open("/dev/null", O_RDONLY)};
  require(static_cast<bool>(opened));
  if (faulty) kept[cycle] = std::move(opened);
}

static std::FILE* read_a_byte() {
  std::FILE* file = std::fopen("/dev/zero", "r");
  require(file != nullptr && std::fgetc(file) == 0);
  return file;
}

static void lost_streams() {
  std::FILE* file = read_a_byte();
  if (!faulty) std::fclose(file);
}

static void kept_streams() {
  static std::FILE* volatile kept[2000];
  std::FILE* file = kept[cycle % 2000] = read_a_byte();
  if (!faulty) std::fclose(file);
}

static void keys() {
  for (int left = 3; left != 0; --left) {
    pthread_key_t key;
    require(pthread_key_create(&key, nullptr) == 0);
    if (!faulty) pthread_key_delete(key);
  }
}

static void unjoined_threads() {
  pthread_t thread;
  const auto work = [](void*) -> void* { return nullptr; };
  require(pthread_create(&thread, nullptr, work, nullptr) == 0);
  if (!faulty) pthread_join(thread, nullptr);
}

static void detached_threads() {
  std::thread([] { sleep(faulty ? 1000 : 0), usleep(30000); }).detach();
}

static void large_blocks() {
  static void* volatile kept[1000];
  void* block = kept[cycle % 1000] = std::malloc(std::size_t{40} << 20);
  require(block != nullptr);
  if (!faulty) std::free(block);
}

static void mappings() {
  static void* volatile kept[10000];
  void* pages = kept[cycle % 10000] = mmap(nullptr, 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!faulty) munmap(pages, 65536);
}

static void slow() {
  usleep(30000);
  reachable_map();
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"reachable_map", reachable_map},
                                                    {"one_in_ten", one_in_ten},
                                                    {"doubling", doubling},
                                                    {"two_appenders", two_appenders},
                                                    {"table_of_entries", table_of_entries},
                                                    {"lost_tree", lost_tree},
                                                    {"bounded_cache", bounded_cache},
                                                    {"sawtooth", sawtooth},
                                                    {"random_eviction", random_eviction},
                                                    {"beside_a_queue", beside_a_queue},
                                                    {"large_cache", large_cache},
                                                    {"beside_a_pool", beside_a_pool},
                                                    {"descriptors", descriptors},
                                                    {"wrapped_descriptors", wrapped_descriptors},
                                                    {"lost_streams", lost_streams},
                                                    {"kept_streams", kept_streams},
                                                    {"keys", keys},
                                                    {"unjoined_threads", unjoined_threads},
                                                    {"detached_threads", detached_threads},
                                                    {"large_blocks", large_blocks},
                                                    {"mappings", mappings},
                                                    {"slow", slow}};
  require(argc >= 3);
  void (*const scenario)() = scenarios.at(argv[1]);
  faulty = std::string{argv[2]} == "faulty";
  tenure::growth_options options;
  if (argc > 3) options.max_cycles = std::stoul(argv[3]);
  options.max_seconds = argc > 4 ? std::stod(argv[4]) : 600;
  const tenure::report result = tenure::check_growth([&] { ++cycle, scenario(); }, options);
  std::fputs(tenure::to_string(result).c_str(), stderr);
  std::fputs(tenure::to_json(result).c_str(), stdout);
  std::fflush(stdout);
  std::_Exit(0);
}
