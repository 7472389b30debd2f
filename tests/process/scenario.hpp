// Whole programs for the Python tests, chosen by the first argument. A second argument, "fixed", gives the corrected
// twin.
#pragma once

#include <cstdio>

#include "leaking.hpp"

struct scenario {
  const char* name;
  void (*body)(bool fixed);
  const scenario* next;

  static inline const scenario* first = nullptr;
  scenario(const char* its_name, void (*its_body)(bool)) noexcept : name(its_name), body(its_body), next(first) {
    first = this;
  }
};

#define SCENARIO(name)                                \
  static NOINLINE void name(bool);                    \
  static const scenario name##_scenario(#name, name); \
  static void name([[maybe_unused]] bool fixed)

#define EXPECT(condition) \
  ((condition) ? void()   \
               : (std::fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), std::_Exit(99)))

NOINLINE inline void lose_block(bool fixed, std::size_t size = 42) {
  void* block = escape(std::malloc(size));
  if (fixed) std::free(block);
}

/// The path of a library that is beside this program.
std::string beside_program(const char* name);
