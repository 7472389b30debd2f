// Each wrapped_NAME must compile to no more instructions than by_hand_NAME. test_compiler.py compares them.
#include <cstring>
#include <tenure/allocator.hpp>
#include <tenure/guard.hpp>
#include <tenure/owner.hpp>
#include <tenure/reference.hpp>

// With exceptions, a destructor also runs when a call throws, which hand-written calls do not.
#ifdef __cpp_exceptions
#define C_FUNCTION noexcept
#else
#define C_FUNCTION
#endif

extern "C" {

struct thing {
  long fields[5];
};

void thing_init(thing*, int) C_FUNCTION;
int thing_try_init(thing*) C_FUNCTION;
void thing_exit(thing*) C_FUNCTION;
thing* thing_new() C_FUNCTION;
int thing_open(thing**) C_FUNCTION;
void thing_ref(thing*) C_FUNCTION;
int thing_free(thing*) C_FUNCTION;
int thing_use(thing*) C_FUNCTION;
void thing_clear(thing**) C_FUNCTION;
int number_open() C_FUNCTION;
int number_use(int) C_FUNCTION;
int number_close(int) C_FUNCTION;

int wrapped_owner(int size) {
  tenure::owner<thing, thing_init, thing_exit> held{size};
  return thing_use(held.get());
}
int by_hand_owner(int size) {
  thing held;
  std::memset(&held, 0, sizeof held);
  thing_init(&held, size);
  const int result = thing_use(&held);
  thing_exit(&held);
  return result;
}

int wrapped_handle() {
  const tenure::handle<thing*, thing_free> held{thing_new()};
  return held ? thing_use(held.get()) : -1;
}
int by_hand_handle() {
  thing* held = thing_new();
  if (held == nullptr) return -1;
  const int result = thing_use(held);
  thing_free(held);
  return result;
}

int wrapped_moved_number() {
  tenure::handle<int, number_close, -1> opened{number_open()};
  if (!opened) return -1;
  const auto moved = std::move(opened);
  return number_use(moved.get());
}
int by_hand_moved_number() {
  const int opened = number_open();
  if (opened == -1) return -1;
  const int result = number_use(opened);
  number_close(opened);
  return result;
}

int wrapped_output() {
  tenure::handle<thing*, thing_free> held;
  return thing_open(held.out());
}
// Once C has the variable's address, a closer could come back to it, so it is cleared first.
int by_hand_output() {
  thing* held = nullptr;
  const int result = thing_open(&held);
  if (thing* old = std::exchange(held, nullptr)) thing_free(old);
  return result;
}

int wrapped_reference(thing* borrowed) {
  const auto held = tenure::reference<thing*, thing_ref, thing_free>::retain(borrowed);
  return held ? thing_use(held.get()) : -1;
}
int by_hand_reference(thing* borrowed) {
  if (borrowed == nullptr) return -1;
  thing_ref(borrowed);
  const int result = thing_use(borrowed);
  thing_free(borrowed);
  return result;
}

int wrapped_converted() {
  tenure::handle<thing*, thing_free> made = nullptr;
  made.reset(thing_new());
  const tenure::handle<const thing*, thing_free> held = std::move(made);
  return held != nullptr ? number_use(static_cast<int>(held[1].fields[0])) : -1;
}
int by_hand_converted() {
  thing* held = thing_new();
  if (held == nullptr) return -1;
  const int result = number_use(static_cast<int>(held[1].fields[0]));
  thing_free(held);
  return result;
}

int wrapped_cleared() {
  const tenure::handle<thing*, thing_clear> held{thing_new()};
  return held ? thing_use(held.get()) : -1;
}
int by_hand_cleared() {
  thing* const held = thing_new();
  if (held == nullptr) return -1;
  const int result = thing_use(held);
  thing* cleared = held;
  thing_clear(&cleared);
  return result;
}

int wrapped_guard(thing* locked) {
  const tenure::scope_exit unlock{[&] { thing_exit(locked); }};
  TENURE_DEFER { thing_ref(locked); };
  return thing_use(locked);
}
int by_hand_guard(thing* locked) {
  const int result = thing_use(locked);
  thing_ref(locked);
  thing_exit(locked);
  return result;
}

int wrapped_rollback(thing* begun) {
  tenure::rollback undo{[&] { thing_exit(begun); }};
  const int status = thing_try_init(begun);
  if (status == 0) undo.commit();
  return status;
}
int by_hand_rollback(thing* begun) {
  const int status = thing_try_init(begun);
  if (status != 0) thing_exit(begun);
  return status;
}

long* wrapped_allocator(std::size_t count) { return tenure::allocator<long>{}.allocate(count); }
long* by_hand_allocator(std::size_t count) { return std::allocator<long>{}.allocate(count); }

}  // extern "C"
