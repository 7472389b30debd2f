// The code of docs/memory.md.
#include <memory>
#include <tenure/allocator.hpp>
#include <tenure/counted.hpp>
#include <tenure/pmr.hpp>
#include <tenure/track.hpp>
#include <vector>

struct audio {
  static constexpr const char* name = "audio samples";
};

static bool allocators() {
  std::vector<int, tenure::allocator<int>> counts(10);
  std::vector<float, tenure::named_allocator<float, audio>> samples(256);
  const tenure::usage used = tenure::usage_of<audio>();  // 1 block and 1024 bytes are live.
  return used.live_count == 1 && used.live_bytes == 1024;
}

static bool resources() {
  tenure::tracked_resource parser{"parser"};
  std::pmr::vector<std::pmr::string> words{{"one", "two"}, &parser};
  return parser.usage().live_count == 1;
}

class session : tenure::counted<session> {};

static bool instances() {
  const session first, second;
  return tenure::usage_of<session>().peak_count == 2;
}

static bool by_hand() {
  char arena[64] = {};
  char* slot = arena + 16;
  tenure::track(slot, 32, "arena slot");
  tenure::untrack(slot, 32, "arena slot");
  return tenure::usage_of("arena slot").total_bytes == 32;
}

int main() { return allocators() && resources() && instances() && by_hand() ? 0 : 1; }
