#include <cstring>

#include "scenario.hpp"

static const char* program;

std::string beside_program(const char* name) { return std::string(program, std::strrchr(program, '/') + 1) + name; }

int main(int count, char** arguments) {
  program = arguments[0];
  for (const scenario* each = scenario::first; each != nullptr && count > 1; each = each->next) {
    if (std::strcmp(each->name, arguments[1]) == 0)
      return each->body(count > 2 && std::strcmp(arguments[2], "fixed") == 0), 0;
  }
  std::fputs("usage: SCENARIO [fixed]\n", stderr);
  return 2;
}
