// A stack as a report shows it. Users include <tenure/report.hpp>.
#pragma once

#include <cstdint>
#include <string>
#include <tenure/detail/base/config.hpp>
#include <vector>

TENURE_DETAIL_BEGIN_NAMESPACE

/// One call. Whatever could not be found out is empty or 0.
struct frame {
  std::string function;  ///< Demangled.
  std::string symbol;    ///< As the linker spells it.
  std::string file;
  unsigned line = 0;
  std::string module;          ///< The path of the program or library.
  std::uintptr_t offset = 0;   ///< Of the call, as addr2line takes it for `module`.
  std::uintptr_t address = 0;  ///< The return address in the process; 0 for an intercepted call such as malloc.
  bool inlined = false;        ///< Was inlined into the next frame.
  bool start_up = false;       ///< Lies below main or a thread's function. Text leaves it out.
};

/// Innermost call first.
using call_stack = std::vector<frame>;

TENURE_DETAIL_END_NAMESPACE
