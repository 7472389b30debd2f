// Sets Boost.Stacktrace up for a source file of tenure's own. Include it first.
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
