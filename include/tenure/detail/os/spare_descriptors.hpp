// Opens tenure's files in a descriptor table of their own, when the program's is full or must not be touched.
#pragma once

#include <cstring>
#include <new>
#include <tenure/detail/os/held_signals.hpp>
#include <tenure/detail/os/old_root.hpp>
#include <tenure/detail/os/variables.hpp>

#ifdef __linux__

#include <sys/prctl.h>
#include <sys/resource.h>
#endif

#if defined(__linux__) && defined(__GLIBC__)
// ThreadSanitizer takes clone() for a fork, but leaves this name for it alone.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);
#endif

TENURE_DETAIL_OPEN(detail)

/// The names of tenure's threads.
constexpr const char *reporting_thread = "tenure-report", *recorders_thread = "tenure-record",
                     *stand_in_thread = "tenure-files";

#ifdef __linux__

/// Starts `body` in this memory, and returns its id once it has ended or has called exec; or -1.
__attribute__((no_sanitize("address", "thread", "undefined"))) inline int start_sharing_memory(int (*body)(void*),
                                                                                               void* stack_top,
                                                                                               int flags,
                                                                                               void* argument) {
#ifdef __GLIBC__
  return __clone(body, stack_top, CLONE_VM | CLONE_VFORK | flags, argument);
#else
  return clone(body, stack_top, CLONE_VM | CLONE_VFORK | flags, argument);
#endif
}

namespace stand_in {

inline rlim_t descriptor_limit() noexcept {
  rlimit limit{1024, 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur < 1U << 30 ? limit.rlim_cur : 1U << 30;
}

/// The highest numbers are the last to be given out.
inline bool descriptors_are_short() noexcept {
  constexpr int looked_at = 16, needed = 12;
  const auto limit = static_cast<int>(descriptor_limit());
  int unused = 0;
  for (int number = limit - 1; number >= 0 && number >= limit - looked_at && unused < needed; --number)
    unused += system_call(SYS_fcntl, number, F_GETFD) < 0 ? 1 : 0;
  return unused < needed;
}

/// Both included. Before Linux 5.9 each takes a call, and then only the usual numbers are closed.
inline void close_between(unsigned first, unsigned last) noexcept {
  constexpr long close_range = 436;
  if (first > last || system_call(close_range, first, last, 0) == 0) return;
  for (unsigned number = first; number <= last && number < 65536; ++number) system_call(SYS_close, number);
}

struct task {
  void (*work)(void*);
  void* argument;
  enum { not_started, done, out_of_memory } outcome;
};

inline int carry_out(void* given) {
  task& asked = *static_cast<task*>(given);
  const int root = old_root_descriptor();
  if (root > 0) close_between(0, static_cast<unsigned>(root - 1));
  close_between(static_cast<unsigned>(root + 1), ~0U);
  asked.outcome = task::done;
#if TENURE_DETAIL_EXCEPTIONS
  try {
    asked.work(asked.argument);
  } catch (const std::bad_alloc&) {
    asked.outcome = task::out_of_memory;
  }
#else
  asked.work(asked.argument);
#endif
  return 0;
}

/// The stand-in is a thread that the C library knows nothing of. Like a child of vfork it uses the caller's stack and
/// thread-local storage while the caller waits, so to all but the kernel it is the caller.
__attribute__((noinline, no_sanitize("address", "thread"))) inline void start(task& asked) {
  constexpr std::uintptr_t room_for_calls = 1024;
  const std::uintptr_t top = (address_of(__builtin_frame_address(0)) - room_for_calls) / 16 * 16;
  start_sharing_memory(carry_out, pointer_to(top), CLONE_THREAD | CLONE_SIGHAND | CLONE_FS | CLONE_SYSVSEM, &asked);
  TENURE_DETAIL_KEEP_FRAME();
}

}  // namespace stand_in

inline void call_with_spare_descriptors(void (*work)(void*), void* argument) {
  stand_in::task asked{work, argument, stand_in::task::not_started};
  char name[16] = {};
  system_call(SYS_prctl, PR_GET_NAME, +name);
  const auto is_named = [&](const char* wanted) { return std::strcmp(name, wanted) == 0; };
  // tenure's threads work at moments that the program cannot foresee. A fork must not inherit their files, nor a
  // daemon close them. ThreadSanitizer knows descriptors by number alone.
  const bool keeps_apart = (is_named(reporting_thread) || is_named(recorders_thread)) && !sanitizer::is_present();
  if (!is_named(stand_in_thread) && (keeps_apart || stand_in::descriptors_are_short()) && !valgrind_is_present()) {
    const signals_held_back no_handlers(all_but_default_stops());
    system_call(SYS_prctl, PR_SET_NAME, stand_in_thread);  // Inherited, so that a check never sees it with another.
    stand_in::start(asked);
    system_call(SYS_prctl, PR_SET_NAME, +name);
  }
  if (asked.outcome == stand_in::task::not_started) work(argument);
#if TENURE_DETAIL_EXCEPTIONS
  if (asked.outcome == stand_in::task::out_of_memory) throw std::bad_alloc();
#endif
}

#else
inline void call_with_spare_descriptors(void (*work)(void*), void* argument) { work(argument); }
#endif

/// Returns `work()`, which must use only the descriptors that it opens, and close them.
template <class Work>
auto with_spare_descriptors(Work work) {
  decltype(work()) result{};
  auto keep = [&] { result = work(); };
  call_with_spare_descriptors([](void* given) { (*static_cast<decltype(keep)*>(given))(); }, &keep);
  return result;
}

TENURE_DETAIL_CLOSE
