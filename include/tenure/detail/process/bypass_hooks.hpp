// The ways past the C library's usual functions: bare system calls, and ends that run no exit handler.
#pragma once

#include <tenure/detail/check/ending.hpp>
#include <tenure/detail/process/descriptor_hooks.hpp>
#include <tenure/detail/process/mapping_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

inline bool makes_descriptor(long number) noexcept {
  constexpr long io_uring_setup = 425, pidfd_open = 434, openat2 = 437, pidfd_getfd = 438, memfd_secret = 447;
  const auto is_among = [&](std::initializer_list<long> calls) {
    return std::find(calls.begin(), calls.end(), number) != calls.end();
  };
#ifdef __x86_64__
  if (is_among({SYS_open, SYS_creat, SYS_eventfd, SYS_epoll_create, SYS_inotify_init})) return true;
#endif
  return is_among({SYS_openat, SYS_dup, SYS_socket, SYS_accept, SYS_accept4, SYS_eventfd2, SYS_epoll_create1,
                   SYS_inotify_init1, SYS_timerfd_create, SYS_memfd_create, SYS_perf_event_open, SYS_userfaultfd,
                   io_uring_setup, pidfd_open, openat2, pidfd_getfd, memfd_secret});
}

constexpr const char* ended_suddenly = "the program ended without calling exit";

// Many calls have no wrapper in glibc, and some programs avoid those that there are.
inline long on_syscall(hooked_call& call, const origin& from, long number, any_arguments with) {
  const auto real = [&] {
    const long result = call_kernel(number, with.at);
    return result < 0 && result > -4096 ? refuse(static_cast<int>(-result), -1) : result;
  };
  if (number == SYS_exit_group || (number == SYS_exit && thread_id() == process_id() && is_only_thread()))
    with.at[0] = end_without_check(with.integer(0), ended_suddenly);
  // An allocator makes system calls while it starts, before any hook can.
  if (load_acquire(hooks_stage) != tracking) return real();
  if (number == SYS_mmap) return on_mmap(call, from, with);
  if (number == SYS_munmap) return on_munmap(call, from, with);
  if (number == SYS_mremap) return on_mremap(call, from, with);
  if (number != SYS_close) return makes_descriptor(number) ? make_descriptor(call, from, real) : real();
  const closing event(call, from, with.integer(0));
  return event.finish(event.is_tenures() ? refuse(EBADF, -1) : real());
}

TENURE_DETAIL_WEAK_HOOK(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  static hooked_call call{"syscall"};
  const any_arguments with{{a, b, c, d, e, f}};
  const long result = on_syscall(call, TENURE_DETAIL_CALLER(), number, with);
  TENURE_DETAIL_KEEP_FRAME();
  return result;
}

inline long on_sudden_exit(hooked_call& call, const origin&, const any_arguments& with) {
  return forward(call, {{end_without_check(with.integer(0), ended_suddenly)}});
}

TENURE_DETAIL_GENERIC_HOOK(_exit, on_sudden_exit)
TENURE_DETAIL_GENERIC_HOOK(_Exit, on_sudden_exit)
TENURE_DETAIL_GENERIC_HOOK(quick_exit, on_sudden_exit)

TENURE_DETAIL_CLOSE
