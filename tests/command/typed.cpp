// Each function leaks one thing, unless there is an argument. Its name says what the report may call that.
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

struct Widget {
  virtual ~Widget() = default;
  long number = 0;
};
struct Gadget : Widget {};
struct Second {
  virtual ~Second() = default;
};
struct Both : Widget, Second {};
struct Wrapper {
  Widget first;
  int rest[10] = {};
};
struct Tight {
  Widget only;
};
struct Plain {
  int number = 0;
};
template <class First, class Other>
struct Pair {
  First first;
  Other other;
};
namespace {
struct Hidden {
  long number = 0;
};
}  // namespace

static bool fixed;
static void* volatile seen;

template <class Type>
[[gnu::noinline]] void lose(Type* made) {
  seen = made;
  if (fixed) delete made;
}

[[gnu::noinline]] void lose_raw(void* made, void (*release)(void*)) {
  seen = made;
  if (fixed) release(made);
}

/// Takes the pointers out of `owner`, so that its destructor frees nothing.
template <class Owner>
[[gnu::noinline]] void forget(Owner owner) {
  seen = &owner;
  if (!fixed) new (&owner) Owner;
}

struct Careless {
  Careless() { lose(new long); }
};

[[gnu::noinline]] void is_Widget() { lose(new Widget); }
[[gnu::noinline]] void is_Gadget() { lose<Widget>(new (std::nothrow) Gadget()); }
[[gnu::noinline]] void is_Both() { lose<Widget>(new Both); }
[[gnu::noinline]] void is_Plain_unique() { forget(std::make_unique<Plain>()); }
[[gnu::noinline]] void is_Plain_shared() { forget(std::make_shared<Plain>()); }
[[gnu::noinline]] void is_Plain_allocated() { forget(std::allocate_shared<Plain>(std::allocator<Plain>())); }
[[gnu::noinline]] void is_Hidden() { forget(std::make_shared<Hidden>()); }
[[gnu::noinline]] void is_Pair() { forget(std::make_unique<Pair<int, Pair<char, long>>>()); }
[[gnu::noinline]] void is_string(const char* text) { lose_raw(strdup(text), std::free); }
[[gnu::noinline]] void is_string_part(const char* text) { lose_raw(strndup(text, 3), std::free); }

[[gnu::noinline]] void no_member() { lose(new Wrapper); }
[[gnu::noinline]] void no_only_member() { lose(new Tight); }
[[gnu::noinline]] void no_array() { forget(std::make_unique<Widget[]>(2)); }  // NOLINT(modernize-avoid-c-arrays)
[[gnu::noinline]] void no_buffer() { forget(std::vector<Widget>(1)); }
[[gnu::noinline]] void no_characters() { forget(std::string(100, 'x')); }
[[gnu::noinline]] void no_shared_constructor() { seen = std::make_shared<Careless>().get(); }
[[gnu::noinline]] void no_unique_constructor() { seen = std::make_unique<Careless>().get(); }
[[gnu::noinline]] void no_pool() {
  void* pool = ::operator new(4096);
  lose_raw(new (pool) Widget, ::operator delete);
}
[[gnu::noinline]] void no_mixture(int kinds) {
  for (int kind = 0; kind < kinds; ++kind) {
    void* room = ::operator new(sizeof(Widget));
    lose(kind == 0 ? new (room) Widget : new (room) Gadget);
  }
}
[[gnu::noinline]] void no_number() { lose(new int('A')); }

[[gnu::noinline]] void clear_stack() {
  volatile char room[8192];
  for (volatile char& each : room) each = 0;
  seen = nullptr;
}

int main(int count, char**) {
  fixed = count > 1;
  const char* volatile text = "a secret that is a good deal longer than forty characters";
  for (const auto each : {is_Widget, is_Gadget, is_Both, is_Plain_unique, is_Plain_shared, is_Plain_allocated,
                          is_Hidden, is_Pair, no_member, no_only_member, no_array, no_buffer, no_characters,
                          no_shared_constructor, no_unique_constructor, no_pool, no_number})
    each();
  is_string(text);
  is_string_part(text);
  no_mixture(count + 1);
  clear_stack();
}
