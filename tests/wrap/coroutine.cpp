// Guards in C++20 coroutines. With "faulty", one suspended coroutine is never destroyed.
#include <coroutine>
#include <cstdio>
#include <string_view>
#include <tenure/guard.hpp>
#include <thread>

namespace {

struct task {
  struct promise_type {
    task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };

  std::coroutine_handle<> suspended;
};

task transfer(const char* name) {
  tenure::rollback undo{[name] { std::printf("%s rolled back\n", name); }};  // Site: coroutine guard.
  co_await std::suspend_always{};
  undo.commit();
  std::printf("%s committed\n", name);
}

}  // namespace

int main(int argc, char** argv) {
  std::thread{transfer("resumed elsewhere").suspended}.join();
  transfer("destroyed").suspended.destroy();
  const task last = transfer("last");
  if (argc < 2 || std::string_view{argv[1]} != "faulty") last.suspended.resume();
}
