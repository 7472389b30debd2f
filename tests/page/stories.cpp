// Programs whose pages are tested: page_stories STORY [RECORDING]. A story about time follows its own recording.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <tenure/fail_each.hpp>
#include <tenure/growth.hpp>
#include <vector>

struct Cart;

struct Customer {
  std::shared_ptr<Cart> cart;
};

struct Cart {
  std::shared_ptr<Customer> owner;
};

struct File {
  char* buffer;
};

std::list<std::string> history;
std::map<int, long> sessions;

namespace {

constexpr int steps = 10;
constexpr std::size_t mebibyte = 1 << 20;

const char* recording = "";
void* volatile escaped;

/// Waits for a frame that began after this call, which the second one to be written did.
void next_frame() {
  struct stat before {
  }, now{};
  for (int frame = 0; frame < 2 && stat(recording, &before) == 0; ++frame) {
    while (stat(recording, &now) == 0 && now.st_size == before.st_size) usleep(500);
  }
}

void add_sessions(std::map<int, long>& to) {
  for (int each = 0; each < 1000; ++each) to.emplace(static_cast<int>(to.size()), 0);
}

void grow(std::map<int, long>& map) {
  for (int step = 0; step < steps; ++step) {
    add_sessions(map);
    next_frame();
  }
}

void global_map() { grow(sessions); }

void brief_global_map() { add_sessions(sessions); }

void local_map() {
  std::map<int, long> own;
  grow(own);
}

void* make_buffer() { return std::calloc(2 * mebibyte, 1); }

template <int number>
void* keep_buffer() {
  static void* const kept = make_buffer();
  return kept;
}

template <int... numbers>
void keep_buffers(std::integer_sequence<int, numbers...> /*each*/) {
  ((escaped = keep_buffer<numbers>()), ...);
}

void log_requests() {
  struct request {
    char text[1008];
  };
  static std::list<request> requests;
  requests.resize(requests.size() + 174);
}

void load_whole_file() {
  escaped = std::malloc(60 * mebibyte);
  next_frame();
  std::free(escaped);
}

/// Twelve constant buffers, a list that grows to 1.7 MiB, and one short spike.
void server() {
  keep_buffers(std::make_integer_sequence<int, 12>());
  for (int step = 0; step < steps; ++step) {
    log_requests();
    if (step == steps / 2) load_whole_file();
    next_frame();
  }
}

void* make_key() { return std::malloc(24); }
void* make_value() { return std::malloc(40); }

/// Two sites' survivors share the pinned pages.
void shared_pages() {
  static void* kept[200][2];
  std::vector<void*> scratch;
  for (auto& pair : kept) {
    pair[0] = make_key();
    pair[1] = make_value();
    scratch.push_back(std::malloc(4000));
  }
  for (void* each : scratch) std::free(each);
}

void open_log() { open("/dev/null", O_RDONLY); }

void descriptors() {
  for (int step = 0; step < steps; ++step) {
    for (int each = 0; each < 3; ++each) open_log();
    next_frame();
  }
}

void crash() {
  add_sessions(sessions);
  next_frame();
  std::raise(SIGKILL);
}

void open_session() {
  const auto customer = std::make_shared<Customer>();
  customer->cart = std::make_shared<Cart>();
  customer->cart->owner = customer;
}

void close_file(File* file) {
  delete file;  // Its buffer is lost here.
}

void lose_either() { escaped = std::malloc(32); }

/// Two of these share their only function and their id.
void leaks() {
  open_session();
  close_file(new File{static_cast<char*>(std::calloc(100, 1))});
  lose_either();
  lose_either();
}

void close_twice() {
  const int descriptor = open("/dev/null", O_RDONLY);
  close(descriptor);
  close(descriptor);
}

void remember() { history.emplace_back(63, 'x'); }

void print(const tenure::report& result) {
  std::fputs(tenure::to_json(result).c_str(), stdout);
  std::exit(result.clean() ? 0 : 1);
}

void strings() {
  tenure::growth_options options;
  options.max_cycles = 640;
  print(tenure::check_growth(remember, options));
}

void make_pair_of_blocks() {
  void* const first = std::malloc(10);
  void* const second = std::malloc(20);
  if (second == nullptr) return;  // NOLINT(clang-analyzer-unix.Malloc): the leak to be found.
  std::free(first);
  std::free(second);
}

void failures() { print(tenure::fail_each(make_pair_of_blocks)); }

}  // namespace

int main(int count, char** words) {
  if (count > 2) recording = words[2];
#define STORY(name) \
  if (count > 1 && std::string(words[1]) == #name) name()
  STORY(global_map);
  STORY(brief_global_map);
  STORY(local_map);
  STORY(server);
  STORY(shared_pages);
  STORY(descriptors);
  STORY(crash);
  STORY(leaks);
  STORY(close_twice);
  STORY(strings);
  STORY(failures);
  escaped = nullptr;
}
