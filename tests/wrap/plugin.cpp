// A plugin for lifetimes.cpp. It uses each wrapper that has static data, since that could keep it from being unloaded.
#include <tenure/allocator.hpp>
#include <tenure/kinds/descriptor.hpp>

#include "lamp.hpp"

#define EXPORTED extern "C" __attribute__((visibility("default")))

struct plugin_state {
  int calls;
};
static void state_free(plugin_state* state) { delete state; }
static const lit_lamp pilot_light;

EXPORTED wick* plugin_lend() { return owned_wick{new wick{1}}.hand_over(); }

EXPORTED void plugin_return(wick* lent) { owned_wick::take_back(lent).reset(); }

EXPORTED void plugin_work(bool leak) {
  tenure::handle<tenure::kinds::descriptor> none;
  [](int* number) { *number = -1; }(none.out());
  tenure::allocator<int> memory;
  memory.deallocate(memory.allocate(1), 1);

  tenure::handle<plugin_state*, state_free> state{new plugin_state{}};  // Site: plugin state.
  auto* guard = new tenure::scope_exit{[] {}};                          // Site: plugin guard.
  if (leak) {
    static_cast<void>(state.hand_over());
  } else {
    delete guard;
  }
}
