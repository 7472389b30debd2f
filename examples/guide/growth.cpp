// The code of docs/growth.md.
#include <iostream>
#include <map>
#include <string>
#include <tenure/process.hpp>
#include <tenure/tenure.hpp>
#include <vector>

static std::map<int, std::string> sessions;

static void serve_one_client() {
  static int client = 0;
  sessions[++client].assign(100, 's');
  sessions.erase(client - 20);
}

static bool cycles() {
  const tenure::report grown = tenure::check_growth([] { serve_one_client(); });
  if (!grown.clean()) std::cerr << grown;
  return grown.clean();
}

static bool own_loop() {
  tenure::growth_watch watch;
  for (int client = 0; client < 500; ++client) {
    serve_one_client();
    watch.mark();
  }
  const tenure::report grown = watch.report();
  return grown.clean();
}

static bool two_moments() {
  const tenure::snapshot before;
  const std::vector<char> loaded(4096);
  const tenure::snapshot after;
  const tenure::report change = after - before;  // 4096 bytes in 1 block, from two_moments.
  return change.findings.size() == 1 && change.findings[0].size.bytes == 4096;
}

static std::vector<std::string> load_words() { return {std::string(50, 'a'), std::string(50, 'b')}; }

static bool error_paths() {
  const tenure::report unsafe = tenure::fail_each([] { load_words(); });
  return unsafe.clean();
}

static bool budgets() {
  std::vector<int> samples;
  samples.reserve(100);
  const tenure::budget none{tenure::max_allocations{0}};
  samples.assign(100, 7);
  const tenure::report spent = none.report();
  return spent.clean();
}

int main() { return cycles() && own_loop() && two_moments() && error_paths() && budgets() ? 0 : 1; }
