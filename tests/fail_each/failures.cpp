// growth_failures SCENARIO faulty|fixed [isolate] [cold] [keep_failing] [impatient] [NUMBER]: prints the report of
// fail_each as JSON, and as text to stderr. The scenario "budget" is of a budget instead.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <tenure/budget.hpp>
#include <tenure/fail_each.hpp>
#include <thread>
#include <utility>
#include <vector>

static bool faulty;
static void* volatile escaped;

static void* allocate(std::size_t bytes) {
  void* block = escaped = std::malloc(bytes);
  escaped = nullptr;
  return block;
}

static void two_blocks() {
  void* first = allocate(11);
  if (first == nullptr) return;
  void* second = allocate(22);
  if (second == nullptr && faulty) return;
  std::free(second);
  std::free(first);
}

static void stale_pointer() {
  static void* volatile stale = nullptr;
  void* first = allocate(11);
  if (stale == nullptr) stale = first;
  void* second = allocate(222);
  if (second == nullptr && faulty) return;
  std::free(second);
  std::free(first);
}

static void throwing_new() {
  auto* first = new std::vector<int>(5);
  std::unique_ptr<std::vector<int>> owner{faulty ? nullptr : first};
  const std::vector<std::string> words(15, std::string(40, 'w'));
  if (faulty) delete first;
}

static void every_kind() {
  const int descriptor = open("/dev/null", O_RDONLY);
  if (descriptor < 0) return;
  std::FILE* file = std::fopen("/dev/null", "r");
  void* pages = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_key_t key;
  const bool has_key = pthread_key_create(&key, nullptr) == 0;
  pthread_t thread;
  const auto work = [](void*) -> void* { return nullptr; };
  const bool has_thread = pthread_create(&thread, nullptr, work, nullptr) == 0;
  if (!faulty || (file != nullptr && pages != MAP_FAILED && has_key && has_thread)) close(descriptor);
  if (has_thread) pthread_join(thread, nullptr);
  if (has_key) pthread_key_delete(key);
  if (pages != MAP_FAILED) munmap(pages, 4096);
  if (file != nullptr) std::fclose(file);
}

static void second_attempt() {
  void* first = allocate(11);
  void* second = allocate(22);
  if (second == nullptr && (second = allocate(22)) == nullptr && faulty) return;
  std::free(second);
  std::free(first);
}

static void lazy_set_up() {
  static void* table = nullptr;
  if (table == nullptr) {
    void* scratch = allocate(33);
    if ((table = allocate(44)) == nullptr && faulty) return;
    std::free(scratch);
  }
  std::free(allocate(55));
}

static void dropped_cache() {
  static void* cache = nullptr;
  if (cache == nullptr) cache = allocate(1);
  void* scratch = allocate(2);
  if (scratch == nullptr) std::free(std::exchange(cache, nullptr));
  std::free(scratch);
  two_blocks();
}

/// Differs from run to run, in child processes too.
static bool is_odd_run() {
  static int* const runs =
      static_cast<int*>(mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  return ++*runs % 2 != 0 && faulty;
}

static void read_settings() { std::free(allocate(1)); }
static void read_cache() { std::free(allocate(1)); }

static void varying_caller() { is_odd_run() ? read_settings() : read_cache(); }

static void varying_length() {
  read_cache();
  if (is_odd_run()) close(open("/dev/null", O_RDONLY));
}

static void always_leaks() {
  void* block = allocate(66);
  two_blocks();
  if (!faulty) std::free(block);
}

static void double_free() {
  void* first = allocate(11);
  void* second = allocate(22);
  if (second == nullptr && faulty) std::free(first);
  std::free(second);
  std::free(first);
}

static void unchecked() {
  two_blocks();
  auto* volatile number = static_cast<int*>(allocate(sizeof(int)));
  if (faulty || number != nullptr) *number = 1;
  std::free(number);
}

static void hangs() {
  void* block = allocate(1);
  while (block == nullptr && faulty) pause();
  std::free(block);
}

static void exits() {
  void* block = allocate(1);
  if (block == nullptr && faulty) std::exit(7);
  std::free(block);
}

static void always_aborts() { std::abort(); }

static tenure::report budget() {
  {
    const tenure::budget others_do_not_count{tenure::max_peak_bytes{1000}};
    std::thread([] { std::free(allocate(5000)); }).join();
  }
  const tenure::budget none{tenure::max_allocations{0}};
  const std::string word(faulty ? 100 : 3, 'w');
  return none.report();
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"two_blocks", two_blocks},
                                                    {"throwing_new", throwing_new},
                                                    {"every_kind", every_kind},
                                                    {"second_attempt", second_attempt},
                                                    {"lazy_set_up", lazy_set_up},
                                                    {"dropped_cache", dropped_cache},
                                                    {"varying_caller", varying_caller},
                                                    {"varying_length", varying_length},
                                                    {"always_leaks", always_leaks},
                                                    {"double_free", double_free},
                                                    {"unchecked", unchecked},
                                                    {"hangs", hangs},
                                                    {"exits", exits},
                                                    {"always_aborts", always_aborts},
                                                    {"stale_pointer", stale_pointer}};
  if (argc < 3) return 2;
  faulty = std::string{argv[2]} == "faulty";
  is_odd_run();
  tenure::fail_each_options options;
  for (const std::string& word : std::vector<std::string>(argv + 3, argv + argc)) {
    options.isolate |= word == "isolate";
    options.warm_up &= word != "cold";
    options.keep_failing |= word == "keep_failing";
    if (word == "impatient") options.hang_seconds = 2;
    if (word[0] <= '9') options.replay = std::stoul(word);
  }
  std::fputs(" ", stdout);  // Buffered, and must come out once.
  const tenure::report result =
      std::string{argv[1]} == "budget" ? budget() : tenure::fail_each(scenarios.at(argv[1]), options);
  std::fputs(tenure::to_string(result).c_str(), stderr);
  std::fputs(tenure::to_json(result).c_str(), stdout);
}
