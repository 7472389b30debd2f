// The examples of docs/checks.md and docs/process.md.
#include <iostream>
#include <map>
#include <string>
#include <tenure/process.hpp>
#include <tenure/tenure.hpp>
#include <vector>

namespace {

using samples = std::vector<double, tenure::allocator<double>>;

samples& history() {
  static samples* const all = tenure::keep(new samples);  // Never deleted, on purpose.
  return *all;
}

void handle_request() { history().push_back(0.5); }

bool request_leaks_nothing() {
  const tenure::leak_check check;
  handle_request();
  const tenure::report left = check.report();
  if (!left.clean()) std::cerr << left;
  return left.clean();
}

std::map<int, std::string> sessions;

}  // namespace

int main() {
  sessions[7] = "a name that is too long to be stored in the string itself";
  std::cout << tenure::why_alive(sessions[7].data());
  return request_leaks_nothing() ? 0 : 1;
}
