// A plugin, or with HOST the program that loads it: `host PLUGIN WHO`, where WHO leaks: host, plugin or nobody.
// It is built against two releases, so it uses only what the first one has.
#include <dlfcn.h>

#include <string_view>
#include <tenure/handle.hpp>
#include <tenure/leak_check.hpp>

#ifdef HOST
#include <tenure/process.hpp>
#define NAME "host"
#else
#define NAME "plugin"
#endif

namespace {

struct ticket_kind {
  using value_type = int;
  static constexpr const char* name = NAME " ticket";
  static constexpr int invalid = -1;
  static void close(int /*number*/) {}
};

void use_ticket(std::string_view who) {
  const tenure::leak_check check;
  tenure::handle<ticket_kind> ticket{7};
  if (who == NAME) static_cast<void>(ticket.hand_over());
  ticket.reset();
  static_cast<void>(check.report());
}

}  // namespace

#ifdef HOST
int main(int /*count*/, char** arguments) {
  use_ticket(arguments[2]);
  for (int round = 0; round < 2; ++round) {
    void* plugin = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    if (plugin == nullptr) return 2;
    reinterpret_cast<void (*)(const char*)>(dlsym(plugin, "work"))(arguments[2]);
    dlclose(plugin);
  }
}
#else
extern "C" void work(const char* who) { use_ticket(who); }
#endif
