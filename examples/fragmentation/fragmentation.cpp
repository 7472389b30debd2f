// Nothing leaks here, and yet the memory never comes back: one event in a hundred is kept, and each pins its page.
//
//   tenure view /tmp/heap.sock                                 in one terminal
//   tenure run --record /tmp/heap.sock -- ./fragmentation      in another
//
// usage: fragmentation [pinning|compacting] [PAUSE_MS]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {

struct event {
  long number;
  char text[32];
};

constexpr std::size_t batches = 16, batch_size = 25000;

std::unique_ptr<event> parse_event(long number) { return std::make_unique<event>(event{number, "GET /index.html"}); }

std::vector<char> read_batch() { return std::vector<char>(96 * 1024, 'x'); }

bool is_interesting(const event& each) { return each.number % 100 == 0; }

}  // namespace

int main(int count, char** words) {
  const bool compacting = count > 1 && std::string(words[1]) == "compacting";
  const std::chrono::milliseconds pause(count > 2 ? std::atoi(words[2]) : 500);

  std::vector<std::vector<char>> input;
  std::vector<std::unique_ptr<event>> events;
  events.reserve(batches * batch_size);
  for (std::size_t batch = 0; batch < batches; ++batch) {
    input.push_back(read_batch());
    for (std::size_t at = 0; at < batch_size; ++at) events.push_back(parse_event(static_cast<long>(events.size())));
    std::this_thread::sleep_for(pause);
  }

  // The cure is to copy the survivors to where they lie side by side.
  std::vector<event> copies;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    for (std::size_t at = batch * batch_size; at < (batch + 1) * batch_size; ++at) {
      if (compacting && is_interesting(*events[at])) copies.push_back(*events[at]);
      if (compacting || !is_interesting(*events[at])) events[at].reset();
    }
    input[batch] = std::vector<char>();
    std::this_thread::sleep_for(pause);
  }
  events.erase(std::remove(events.begin(), events.end(), nullptr), events.end());
  events.shrink_to_fit();
  std::this_thread::sleep_for(6 * pause);

  std::printf("kept %zu of %zu events\n", events.size() + copies.size(), batches * batch_size);
  std::exit(0);  // Leaves the survivors in place, for the last frame.
}
