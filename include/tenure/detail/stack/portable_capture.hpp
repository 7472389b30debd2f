// Captures a stack with the system's unwinder, for wherever the tables alone leave doubt: signal frames, generated
// code.
#pragma once

#include <tenure/detail/os/caller.hpp>
#include <tenure/detail/stack/stack_store.hpp>

#if __has_include(<boost/stacktrace/safe_dump_to.hpp>)
#if !defined(_GNU_SOURCE) && !defined(BOOST_STACKTRACE_GNU_SOURCE_NOT_REQUIRED)
#define BOOST_STACKTRACE_GNU_SOURCE_NOT_REQUIRED
#endif
#include <boost/stacktrace/safe_dump_to.hpp>
#endif

TENURE_DETAIL_OPEN(detail)

/// Fills a zeroed array with return addresses, innermost first, and leaves at least one zero.
inline void unwind_portably(std::uintptr_t* frames, std::size_t size) noexcept {
  if (!can_unwind()) return;
#if __has_include(<boost/stacktrace/safe_dump_to.hpp>)
  boost::stacktrace::safe_dump_to(frames, size * sizeof *frames);
#else
  address_range room{address_of(frames), address_of(frames + size - 1)};
  const auto step = [](_Unwind_Context* context, void* argument) -> _Unwind_Reason_Code {
    address_range& left = *static_cast<address_range*>(argument);
    *pointer_to<std::uintptr_t>(left.begin) = _Unwind_GetIP(context);
    return (left.begin += sizeof left.begin) < left.end ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &room);
#endif
}

/// The stack with these return addresses, up to a 0 among them.
inline stack_id stack_of(stack_store& store, site_id label, const std::uintptr_t* addresses,
                         std::size_t count) noexcept {
  site_id calls[deepest_stack];
  unsigned depth = 0;
  for (; depth < count && depth < deepest_stack && addresses[depth] != 0; ++depth) {
    calls[depth] = store.known_site(addresses[depth], store.round());
    if (calls[depth] == 0 && (calls[depth] = store.learn_site(addresses[depth])) == 0) break;
  }
  return store.find_or_add(label, calls, depth);
}

__attribute__((noinline)) inline stack_id capture_portably(stack_store& store, site_id label, std::uintptr_t first_pc,
                                                           unsigned limit) noexcept {
  constexpr unsigned own_frames = 16;
  const errno_keeper keep_errno;
  std::uintptr_t frames[deepest_stack + own_frames + 1] = {};
  // libgcc allocates while it holds the lock for frames that a JIT has registered.
  loaded_module caller{};
  if (!find_module(first_pc, caller) || std::strstr(caller.name, "libgcc_s") == nullptr) {
    unwind_portably(frames, limit + own_frames + 1);
  }
  unsigned first = 0;
  while (first < own_frames && frames[first] != first_pc) ++first;
  return frames[first] == first_pc ? stack_of(store, label, frames + first, limit)
                                   : stack_of(store, label, &first_pc, 1);
}

TENURE_DETAIL_CLOSE
