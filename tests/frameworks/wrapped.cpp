// Scenarios that need only wrappers, and so run on every platform.
#include <cstdlib>
#include <tenure/detail/frameworks/test_run.hpp>
#include <tenure/keep.hpp>
#include <thread>

#include "scenarios.hpp"

namespace {

void adopt_twice() {
  const ticket first{take_ticket()};
  ticket second{first.get()};
  static_cast<void>(second.release());
}

}  // namespace

void run_scenario() {
  if (chosen("lazy_static")) {
    static const ticket once{take_ticket()};
  } else if (chosen("thread_local")) {
    thread_local const ticket once{take_ticket()};
  } else if (chosen("kept_thread_local")) {
    thread_local const ticket once{take_ticket()};
    tenure::keep(once);
  } else if (chosen("kept")) {
    tenure::keep(*new ticket{take_ticket()});
  } else if (chosen("other_thread")) {
    std::thread(lose_ticket).join();
  } else if (chosen("unasked_check")) {
    const tenure::leak_check check;
    lose_ticket();
  } else if (chosen("misuse")) {
    adopt_twice();
  } else if (chosen("misuse_with_expected_leak")) {
    tenure::expect_leak();
    lose_ticket();
    adopt_twice();
  } else if (chosen("crash")) {
    lose_ticket();
    std::abort();
  }
}
