// A model of a leak in Linux perf. Each symbol has a private area in front of it, and an annotation lives there.
//   annotation missing-exit     symbol__delete frees the block without exiting the annotation
//   annotation forgotten-field  annotation__exit runs, but does not free the histograms
//   annotation                  correct
#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>
#include <string_view>
#include <tenure/owner.hpp>
#include <vector>

static std::string_view fault;

struct annotation {
  pthread_mutex_t lock;
  std::uint64_t* histograms;
};

void annotation__init(annotation* made) { pthread_mutex_init(&made->lock, nullptr); }

void annotation__exit(annotation* ended) {
  if (fault != "forgotten-field") std::free(ended->histograms);
  pthread_mutex_destroy(&ended->lock);
}

using notes = tenure::owner<annotation, annotation__init, annotation__exit>;

struct symbol {
  std::uint64_t start, size;
};

notes& symbol__annotation(symbol* of) { return reinterpret_cast<notes*>(of)[-1]; }

symbol* symbol__new(std::uint64_t start, std::uint64_t size) {
  auto* block = static_cast<char*>(std::malloc(sizeof(notes) + sizeof(symbol)));
  if (block == nullptr) std::abort();
  new (block) notes;
  return new (block + sizeof(notes)) symbol{start, size};
}

void symbol__delete(symbol* deleted) {
  notes* block = &symbol__annotation(deleted);
  if (fault != "missing-exit") std::destroy_at(block);
  std::free(static_cast<void*>(block));
}

void symbol__alloc_histograms(symbol* sampled) {
  auto* counts = static_cast<std::uint64_t*>(std::calloc(sampled->size, sizeof(std::uint64_t)));
  symbol__annotation(sampled)->histograms = counts;
}

int main(int argc, char** argv) {
  fault = argc > 1 ? argv[1] : "";
  std::vector<symbol*> table;
  std::set<symbol*> addresses;
  table.reserve(207);
  for (std::uint64_t index = 0; index < 207; ++index) {
    symbol* loaded = symbol__new(0x1000 * index, 512);
    symbol__alloc_histograms(loaded);
    addresses.insert(loaded);
    if (index % 3 == 0) {
      symbol__delete(loaded);  // A duplicate. The next symbol gets its address.
    } else {
      table.push_back(loaded);
    }
  }
  for (symbol* each : table) symbol__delete(each);
  if (!fault.empty()) std::printf("207 symbols at %zu addresses\n", addresses.size());
}
