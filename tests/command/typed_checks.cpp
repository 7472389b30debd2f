// Prints the reports of the checks that a program makes itself, each about objects with a vtable.
#include <iostream>
#include <memory>
#include <tenure/fail_each.hpp>
#include <tenure/growth.hpp>
#include <tenure/snapshot.hpp>
#include <vector>

struct Session {
  virtual ~Session() = default;
  long number = 0;
};

static std::vector<std::unique_ptr<Session>> sessions;

static void accept_client() { sessions.emplace_back(new Session); }

static void careless() {
  auto* volatile first = new Session;
  delete new Session;
  delete first;
}

int main() {
  sessions.reserve(100000);
  const tenure::snapshot before;
  accept_client();
  std::cout << tenure::snapshot() - before;

  tenure::growth_options limits;
  limits.max_cycles = 50;
  std::cout << tenure::check_growth(accept_client, limits);

  tenure::fail_each_options isolated;
  isolated.isolate = true;
  std::cout << tenure::fail_each(careless, isolated);
}
