// Whole programs: `lifetimes SCENARIO faulty|fixed [PLUGIN...]`. test_programs.py finds the "Site:" comments.
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <memory>
#include <string_view>
#include <tenure/allocator.hpp>
#include <tenure/counted.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/reference.hpp>
#include <thread>
#include <vector>

#include "lamp.hpp"

namespace {

bool faulty = false;
char** plugins = nullptr;

void require(bool condition, const char* claim) {
  if (condition) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  _exit(1);
}

void lose_lamp() {
  auto* lost = new lit_lamp;  // Site: lost lamp.
  if (!faulty) std::destroy_at(lost);
  ::operator delete(lost);
}

// Built before anything else has used the registry, and destroyed last.
__attribute__((init_priority(101))) const lit_lamp first_static;

struct late_user {
  ~late_user() {
    const lit_lamp during_exit;
    if (asked) lose_lamp();
  }
  bool asked = false;
} late;

void statics() {
  static const lit_lamp local;
  static const std::vector<int, tenure::allocator<int>> table(10);
  const auto use_thread_local = [] { thread_local const lit_lamp own; };
  use_thread_local();
  std::thread{use_thread_local}.join();
  late.asked = true;
}

struct visitor : tenure::counted<visitor> {};
using numbers = std::vector<int, tenure::allocator<int>>;

void leave_early() {
  const lit_lamp on_stack;
  const owned_wick moved = std::move(*std::make_unique<owned_wick>(new wick{1}));
  const auto held_by_stack = std::make_unique<lit_lamp>();
  const numbers moved_numbers = std::move(*std::make_unique<numbers>(100));
  const visitor counted;
  TENURE_DEFER { std::puts("the stack was unwound"); };

  std::atomic<bool> ready{false};
  std::thread{[&ready] {
    const lit_lamp on_another_stack;
    for (ready = true;;) pause();
  }}.detach();
  while (!ready) std::this_thread::yield();

  lose_lamp();
  std::exit(0);
}

void fork_among_threads() {
  const auto inherited = std::make_unique<lit_lamp>();
  std::atomic<bool> done{false};
  const auto churn = [] {
    owned_wick held[64];
    for (owned_wick& each : held) each.reset(new wick{});
  };
  std::thread busy{[&] {
    while (!done) churn();
  }};
  for (int round = 0; round < 40; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(50);
      churn();
      if (round == 0) lose_lamp();
      std::exit(0);
    }
    int status = 0;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status), "the child exits");
    require(WEXITSTATUS(status) == (faulty && round == 0 ? 23 : 0), "only the child that leaks fails");
  }
  done = true;
  busy.join();
}

int closed_numbers = 0;
void count_close(int /*number*/) { ++closed_numbers; }

void starve_registry() {
  std::vector<tenure::handle<int, count_close, -1>> held(400000);
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit none{0, usual.rlim_max};
  if (faulty) require(setrlimit(RLIMIT_AS, &none) == 0, "the limit can be lowered");
  int number = 0;
  for (auto& each : held) each.reset(number++);
  held.clear();
  setrlimit(RLIMIT_AS, &usual);
  require(closed_numbers == number, "every resource is closed");
}

std::jmp_buf landing;

void guarded_jump() {
  tenure::scope_exit unlock{[] {}};  // Site: skipped guard.
  if (!faulty) unlock.run();
  std::longjmp(landing, 1);
}

void jump_over_guard() {
  if (setjmp(landing) == 0) guarded_jump();
}

void wick_ref(wick* counted) { ++counted->length; }
void wick_unref(wick* counted) { --counted->length; }

void three_references() {
  using reference = tenure::reference<wick*, wick_ref, wick_unref>;
  static wick shared{1};
  const reference first = reference::adopt(&shared);
  reference second = first;  // Site: second reference.
  const reference third = reference::retain(&shared);
  wick* with_c = second.hand_over();
  if (!faulty) reference::take_back(with_c).reset();
}

void adopt_twice() {
  tenure::handle<int, count_close, -1> first{5};                                    // Site: first adoption.
  const tenure::handle<int, count_close, -1> second{faulty ? 5 : first.release()};  // Site: second adoption.
}

void fill_wick(wick** filled) { *filled = new wick{}; }

void lose_output() {
  owned_wick filled;
  fill_wick(filled.out());  // Site: output.
  if (faulty) static_cast<void>(filled.hand_over());
}

void cancel_closer() {
  std::set_terminate([] { _exit(70); });
  std::thread{[] {
    const tenure::handle<tenure::kinds::descriptor> copy{dup(1)};
    if (!faulty) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    pthread_cancel(pthread_self());
  }}.join();
}

template <class Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void use_plugins() {
  void *first = dlopen(plugins[0], RTLD_NOW | RTLD_LOCAL), *second = dlopen(plugins[1], RTLD_NOW | RTLD_LOCAL);
  require(first != nullptr && second != nullptr, "the plugins load");
  find<void(wick*)>(second, "plugin_return")(find<wick*()>(first, "plugin_lend")());
  const owned_wick outlives_plugin = owned_wick::take_back(find<wick*()>(second, "plugin_lend")());
  find<void(bool)>(first, "plugin_work")(faulty);
  dlclose(first);
  dlclose(second);
  require(dlopen(plugins[0], RTLD_NOW | RTLD_NOLOAD) == nullptr, "the first plugin is unloaded");
  require(dlopen(plugins[1], RTLD_NOW | RTLD_NOLOAD) == nullptr, "the second plugin is unloaded");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc >= 3, "a scenario and faulty or fixed are given");
  faulty = std::string_view{argv[2]} == "faulty";
  plugins = argv + 3;
  const std::pair<std::string_view, void (*)()> scenarios[] = {
      {"statics", statics},        {"exit", leave_early},     {"fork", fork_among_threads},
      {"starve", starve_registry}, {"jump", jump_over_guard}, {"references", three_references},
      {"twice", adopt_twice},      {"output", lose_output},   {"cancel", cancel_closer},
      {"plugins", use_plugins},
  };
  for (const auto& [name, scenario] : scenarios) {
    if (name != argv[1]) continue;
    scenario();
    return 0;
  }
  require(false, "the scenario is known");
}
