// What the cases of all three frameworks are made of.
#pragma once

#include <cstdlib>
#include <string_view>
#include <tenure/handle.hpp>

inline int* take_ticket() { return new int; }
inline void return_ticket(int* taken) { delete taken; }
using ticket = tenure::handle<int*, return_ticket>;

/// True unless the environment has FIXED, which selects every case's corrected twin.
inline bool faulty() { return std::getenv("FIXED") == nullptr; }

/// Whether the environment names this scenario in SCENARIO.
inline bool chosen(std::string_view scenario) {
  const char* name = std::getenv("SCENARIO");
  return name != nullptr && name == scenario;
}

/// Makes a ticket on the heap, and forgets to delete it if faulty().
[[gnu::noinline]] inline void lose_ticket() {
  ticket* volatile made = new ticket{take_ticket()};
  if (!faulty()) delete made;
  made = nullptr;
}

/// Runs the chosen scenario, if any. wrapped.cpp and raw.cpp each have a set.
void run_scenario();

struct with_ticket {
  ticket held{take_ticket()};
};

struct careless {
  careless() { lose_ticket(); }
};
