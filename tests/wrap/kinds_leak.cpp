// Loses one resource of each shipped kind that <tenure/process.hpp> also sees, unless the argument is "fixed".
#include <fcntl.h>

#include <cstring>
#include <tenure/kinds/addresses.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/kinds/directory.hpp>
#include <tenure/kinds/file.hpp>
#include <tenure/kinds/mapping.hpp>
#include <tenure/kinds/memory.hpp>
#include <tenure/kinds/pthread.hpp>

namespace {

namespace kinds = tenure::kinds;
bool fixed = false;

template <class Wrapper>
void finish(Wrapper wrapper) {
  if (!wrapper) std::abort();
  if (!fixed) static_cast<void>(wrapper.hand_over());
}

void* do_nothing(void* /*argument*/) { return nullptr; }

void use_kinds() {
  finish(tenure::handle<kinds::descriptor>{open("/dev/null", O_RDONLY)});
  finish(tenure::handle<kinds::file>{std::fopen("/dev/null", "r")});
  finish(tenure::handle<kinds::directory>{opendir("/")});
  finish(tenure::handle<kinds::mapping>{{mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192}});
  finish(tenure::handle<kinds::memory<char>>{strdup("text")});

  addrinfo numeric{};
  numeric.ai_flags = AI_NUMERICHOST;
  tenure::handle<kinds::addresses> found;
  if (found.init("127.0.0.1", nullptr, &numeric) != 0) std::abort();
  finish(std::move(found));

  static pthread_t thread;
  finish(tenure::embedded_owner<kinds::thread>{&thread, do_nothing, nullptr});
}

}  // namespace

int main(int argc, char** argv) {
  fixed = argc > 1 && std::strcmp(argv[1], "fixed") == 0;
  use_kinds();
}
