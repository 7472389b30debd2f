// The code of docs/owners.md.
#include <fcntl.h>
#include <regex.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <tenure/guard.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/kinds/file.hpp>
#include <tenure/kinds/memory.hpp>
#include <tenure/kinds/pthread.hpp>
#include <tenure/reference.hpp>
#include <vector>

static bool owners() {
  tenure::owner<regex_t, regcomp, regfree, tenure::zero_is_success> digits{"^[0-9]+$", REG_EXTENDED};
  const bool matches = regexec(digits.get(), "2718", 0, nullptr, 0) == 0;

  tenure::optional_owner<regex_t, regcomp, regfree, tenure::zero_is_success> filter;
  const int status = filter.init("(unclosed", REG_EXTENDED);  // REG_EPAREN, and filter stays empty.

  return matches && status == REG_EPAREN && !filter;
}

struct c_queue {
  pthread_mutex_t lock;
  int length;
};

static bool embedded(c_queue* queue) {
  tenure::embedded_owner<tenure::kinds::mutex> lock{&queue->lock};

  pthread_mutex_lock(lock.get());
  TENURE_DEFER { pthread_mutex_unlock(lock.get()); };
  return ++queue->length == 1;
}

static bool handles() {
  tenure::handle<FILE*, fclose> log{std::fopen("/dev/null", "w")};
  tenure::handle<int, close, -1> input{open("/dev/null", O_RDONLY)};
  if (!log || !input) return false;

  tenure::handle<tenure::kinds::memory<>> block;
  if (posix_memalign(block.out(), 64, 4096) != 0) return false;

  const auto to_stream = [](int number) { return fdopen(number, "r"); };
  tenure::handle<tenure::kinds::file> stream{input.release_to(to_stream, tenure::nonzero_is_success)};

  return stream && !input && log.close() == 0;
}

static bool like_unique_ptr() {
  tenure::handle<char*, free> name = nullptr;
  name.reset(strdup("tenure"));
  name[0] = 'T';
  tenure::handle<const char*, free> fixed = std::move(name);
  std::shared_ptr<const char> shared = std::move(fixed);  // Still tracked, and freed by the last copy.
  return *shared == 'T';
}

struct image {
  int references;
};
static void image_ref(image* shared) { ++shared->references; }
static void image_unref(image* shared) {
  if (--shared->references == 0) delete shared;
}
static image* image_new() { return new image{1}; }

static bool references() {
  using picture = tenure::reference<image*, image_ref, image_unref>;
  picture made = picture::adopt(image_new());   // Takes over the reference that image_new returns.
  picture shown = picture::retain(made.get());  // Adds one, as a copy does.
  return shown->references == 2;
}

static bool save(int entry) { return entry > 0; }

static bool append(std::vector<int>& entries, int entry) {
  entries.push_back(entry);
  tenure::rollback undo{[&] { entries.pop_back(); }};
  if (!save(entry)) return false;
  undo.commit();
  return true;
}

static bool failed_close() {
  tenure::set_failed_close_handler([](const tenure::failed_close& failure) {
    std::printf("could not close %s: errno %d\n", failure.kind, failure.error);
  });
  const tenure::handle<tenure::kinds::file> full{std::fopen("/dev/full", "w")};
  return full && std::fputs("lost", full.get()) >= 0;
}

int main() {
  c_queue queue{};
  std::vector<int> entries;
  const bool guards = append(entries, 1) && !append(entries, -1) && entries.size() == 1;
  return owners() && embedded(&queue) && handles() && like_unique_ptr() && references() && guards && failed_close() ? 0
                                                                                                                    : 1;
}
