// Has a runtime name frames through Boost.Stacktrace where no symbolizer can. Include it before any of tenure.
#pragma once

// The back end changes Boost's inline functions, so these must not have the names of the program's own.
#define stacktrace tenure_stacktrace

// The program's choices, which a build may have made for every file.
#undef BOOST_STACKTRACE_LINK
#undef BOOST_STACKTRACE_DYN_LINK
#undef BOOST_STACKTRACE_USE_ADDR2LINE
#undef BOOST_STACKTRACE_USE_BACKTRACE
#undef BOOST_STACKTRACE_USE_NOOP
#undef BOOST_STACKTRACE_BACKTRACE_INCLUDE_FILE

#ifdef TENURE_DETAIL_BACKTRACE_HEADER
#define BOOST_STACKTRACE_USE_BACKTRACE
#define BOOST_STACKTRACE_BACKTRACE_INCLUDE_FILE TENURE_DETAIL_BACKTRACE_HEADER

// A static library takes the runtime along to programs that know nothing of libbacktrace. Without a state, Boost
// calls nothing else of it.
#if defined(TENURE_DETAIL_BACKTRACE_MAY_BE_MISSING) && defined(__ELF__)
#include TENURE_DETAIL_BACKTRACE_HEADER
#pragma weak backtrace_create_state
#pragma weak backtrace_pcinfo
#pragma weak backtrace_syminfo

static backtrace_state* create_state_if_linked(const char* file, int threaded, backtrace_error_callback on_error,
                                               void* data) {
  const bool linked = backtrace_create_state != nullptr && backtrace_pcinfo != nullptr;
  return linked ? backtrace_create_state(file, threaded, on_error, data) : nullptr;
}
#define backtrace_create_state create_state_if_linked
#endif
#endif

#include <tenure/detail/base/switches.h>

#if TENURE_TRACK && __has_include(<boost/stacktrace/frame.hpp>)
#include <tenure/detail/stack/portable_capture.hpp>
#include <tenure/detail/symbols/names.hpp>
#include <tenure/detail/symbols/spelling.hpp>

// After capture.hpp, which tells Boost what this system has.
#include <boost/stacktrace/frame.hpp>

TENURE_DETAIL_OPEN(detail)

static void ask_boost(const naming::question& asked) {
  loaded_module now{};
  const std::uintptr_t call = asked.address - 1;                           // Boost would give the line after it.
  if (!find_module(call, now) || call - now.bias != asked.offset) return;  // Its library has been unloaded.
  const boost::stacktrace::frame found(pointer_to<const void>(call));
  call_stack frames(1);
  frames[0].line = static_cast<unsigned>(found.source_line());
  // The line comes first: once it has failed to read a file, g++ 10's libbacktrace has names in pages that it unmapped.
  if (has_symbol_tables && frames[0].line == 0) return;
  const std::string name = without_version(found.name());
  frames[0].function = name;
  frames[0].file = found.source_file();
  naming::complete(asked, frames);
  // libbacktrace goes on describing a library that another has replaced, so the symbol table must agree.
  const bool agrees = unqualified_name(name) == unqualified_name(frames[0].function);
  if (has_symbol_tables ? agrees : !name.empty()) {
    asked.module->bucket(asked.offset).add(new named_call{nullptr, asked.offset, frames});
  }
}

__attribute__((constructor(101))) static void offer_boost_names() { naming::ask_in_process = ask_boost; }

TENURE_DETAIL_CLOSE
#endif
