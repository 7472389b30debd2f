// Checks that fail inside a test program, for test_mistakes.py. With MENDED in the environment, none does.
#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tenure/growth.hpp>
#include <tenure/gtest.hpp>
#include <tenure/leak_check.hpp>
#include <vector>

namespace {

const bool mended = std::getenv("MENDED") != nullptr;

struct Entry {
  long payload[6];
};

struct Slot {
  Entry* entry = nullptr;
  void replace(Entry* fresh) {
    if (mended) delete entry;
    entry = fresh;  // replace
  }
};

void lose_entry() {
  const auto slot = std::make_unique<Slot>();
  slot->replace(new Entry);
  slot->replace(nullptr);
}

struct Bus {
  std::vector<std::function<void()>> listeners;
};
struct Server {
  std::map<std::string, std::unique_ptr<Bus>> buses;
};
Server server;

struct Cache {
  std::map<int, std::shared_ptr<Entry>> entries;
};

}  // namespace

TEST(Explained, Adapter) { lose_entry(); }

TEST(Explained, Scope) {
  const tenure::leak_check check;
  lose_entry();
  TENURE_CHECK_CLEAN(check);
}

TEST(Explained, Expected) {
  if (!mended) tenure::expect_leak();
  lose_entry();
}

TEST(Explained, LostGrowth) {
  tenure::ignore_leaks();
  TENURE_CHECK_CLEAN(tenure::check_growth(lose_entry));
}

TEST(Explained, Listeners) {
  Bus& bus = *(server.buses["main"] = std::make_unique<Bus>());
  TENURE_CHECK_CLEAN(tenure::check_growth([&] {
    bus.listeners.emplace_back([state = std::make_shared<Entry>()] { ++state->payload[0]; });
    if (mended) bus.listeners.clear();
  }));
  server.buses.clear();
}

TEST(Explained, LocalCache) {
  Cache cache;
  int key = 0;
  TENURE_CHECK_CLEAN(tenure::check_growth([&] { cache.entries[mended ? 0 : ++key] = std::make_shared<Entry>(); }));
}
