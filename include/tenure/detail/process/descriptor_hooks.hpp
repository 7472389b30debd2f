// The calls that make and close descriptors. The hooks only supply stacks: /proc/self/fd says what is open.
#pragma once

#include <tenure/detail/process/mapping_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

inline void note_descriptor(thread_state* own, hooked_call& call, const origin& from, int descriptor) noexcept {
  if (own == nullptr || descriptor < 0) return;
  const section inside(*own);
  set_descriptor(inside, descriptor, new_raw_entry(inside, capture_call(inside, call, from)));
}

/// Programs such as sort close stderr in an exit handler, before the check. A copy is kept only then: at any other time
/// it would hold a daemon's pipe open.
inline void save_error_stream(thread_state& own) noexcept {
  int& target = own.home->options.error_descriptor;
  live_frame caller;
  if (target != STDERR_FILENO || own.busy || !own.stack.contains(address_of(&caller)) || !find_live_frame(0, caller))
    return;
  const long copy = system_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, 10);
  if (copy < 0) return;
  set_descriptor(section(own), target = static_cast<int>(copy), raw_entry::make(0, own_cohort, 0));
}

/// Comes before the real call, after which another thread may be given the same number.
inline void forget_descriptor(thread_state* own, int descriptor) noexcept {
  if (own == nullptr || !own->home->descriptors.at(descriptor).has(raw_entry::live)) return;
  const errno_keeper keep_errno;
  if (descriptor == STDERR_FILENO) save_error_stream(*own);
  set_descriptor(section(*own), descriptor, {});
}

/// `real()` returns a descriptor, or -1.
template <class Real>
TENURE_DETAIL_INLINED long make_descriptor(hooked_call& call, const origin& from, Real real) {
  thread_state* const own = tracked_thread_for(from);
  if (injects_failure(own, call, from, descriptor_type)) return refuse(EMFILE, -1);
  const int descriptor = static_cast<int>(real());
  note_descriptor(own, call, from, descriptor);
  return descriptor;
}

inline long returns_descriptor(hooked_call& call, const origin& from, const any_arguments& with) {
  return make_descriptor(call, from, [&] { return forward(call, with); });
}

inline long fill_pair(hooked_call& call, const origin& from, const any_arguments& with, const int* first,
                      const int* second) {
  thread_state* const own = tracked_thread_for(from);
  if (injects_failure(own, call, from, descriptor_type)) return refuse(EMFILE, -1);
  const int result = static_cast<int>(forward(call, with));
  if (result != 0) return result;
  note_descriptor(own, call, from, *first);
  note_descriptor(own, call, from, *second);
  return 0;
}

template <int Index>
long fills_array(hooked_call& call, const origin& from, const any_arguments& with) {
  return fill_pair(call, from, with, with.pointer<int>(Index), pointer_to<int>(with.number(Index) + sizeof(int)));
}

inline long on_openpty(hooked_call& call, const origin& from, const any_arguments& with) {
  return fill_pair(call, from, with, with.pointer<int>(0), with.pointer<int>(1));
}

/// Replacing an open descriptor adds none, so it keeps its record.
inline long on_dup2(hooked_call& call, const origin& from, const any_arguments& with) {
  return is_open(with.integer(1)) ? forward(call, with) : returns_descriptor(call, from, with);
}

inline long on_fcntl(hooked_call& call, const origin& from, const any_arguments& with) {
  const bool duplicates = with.integer(1) == F_DUPFD || with.integer(1) == F_DUPFD_CLOEXEC;
  return duplicates ? returns_descriptor(call, from, with) : forward(call, with);
}

inline long on_signalfd(hooked_call& call, const origin& from, const any_arguments& with) {
  return with.integer(0) == -1 ? returns_descriptor(call, from, with) : forward(call, with);
}

inline void note_received(hooked_call& call, const origin& from, msghdr& message) noexcept {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
      int descriptor;
      std::memcpy(&descriptor, CMSG_DATA(part) + at, sizeof descriptor);
      note_descriptor(tracked_thread_for(from), call, from, descriptor);
    }
  }
}

inline long on_recvmsg(hooked_call& call, const origin& from, const any_arguments& with) {
  const long result = forward(call, with);
  if (result >= 0) note_received(call, from, *with.pointer<msghdr>(1));
  return result;
}

inline long on_recvmmsg(hooked_call& call, const origin& from, const any_arguments& with) {
  const int count = static_cast<int>(forward(call, with));
  for (int i = 0; i < count; ++i) note_received(call, from, with.pointer<mmsghdr>(1)[i].msg_hdr);
  return count;
}

inline long on_close(hooked_call& call, const origin& from, const any_arguments& with) {
  forget_descriptor(tracked_thread_for(from), with.integer(0));
  return forward(call, with);
}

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

// Many calls have no wrapper in glibc, and some programs avoid those that there are.
TENURE_DETAIL_DEFINE_HOOK(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  static hooked_call call{"syscall"};
  const origin from = TENURE_DETAIL_CALLER();
  const any_arguments with{{a, b, c, d, e, f}};
  const auto real = [&] {
    const long result = call_kernel(number, with.at);
    return result < 0 && result > -4096 ? refuse(static_cast<int>(-result), -1) : result;
  };
  // An allocator makes system calls while it starts, before any hook can.
  if (load_acquire(hooks_stage) != tracking) return real();
  if (number == SYS_mmap) return on_mmap(call, from, with);
  if (number == SYS_munmap) return on_munmap(call, from, with);
  if (number == SYS_mremap) return on_mremap(call, from, with);
  if (number == SYS_close) forget_descriptor(tracked_thread_for(from), with.integer(0));
  return makes_descriptor(number) ? make_descriptor(call, from, real) : real();
}

// clang-format off
#define TENURE_DETAIL_CALLS_THAT_OPEN(each) \
  each(open) each(open64) each(openat) each(openat64) each(__open_2) each(__open64_2) each(__openat_2) \
  each(__openat64_2) each(creat) each(creat64) each(open_by_handle_at) each(dup) each(socket) each(accept) \
  each(accept4) each(eventfd) each(epoll_create) each(epoll_create1) each(timerfd_create) each(inotify_init) \
  each(inotify_init1) each(fanotify_init) each(memfd_create) each(pidfd_open) each(pidfd_getfd) each(mkstemp) \
  each(mkstemp64) each(mkstemps) each(mkstemps64) each(mkostemp) each(mkostemp64) each(mkostemps) each(mkostemps64) \
  each(shm_open) each(mq_open) each(posix_openpt) each(getpt)
// clang-format on
#define TENURE_DETAIL_DESCRIPTOR_HOOK(name) TENURE_DETAIL_GENERIC_HOOK(name, returns_descriptor)
TENURE_DETAIL_CALLS_THAT_OPEN(TENURE_DETAIL_DESCRIPTOR_HOOK)
TENURE_DETAIL_GENERIC_HOOK(pipe, fills_array<0>)
TENURE_DETAIL_GENERIC_HOOK(pipe2, fills_array<0>)
TENURE_DETAIL_GENERIC_HOOK(socketpair, fills_array<3>)
TENURE_DETAIL_GENERIC_HOOK(openpty, on_openpty)
TENURE_DETAIL_GENERIC_HOOK(dup2, on_dup2)
TENURE_DETAIL_GENERIC_HOOK(dup3, on_dup2)
TENURE_DETAIL_GENERIC_HOOK(fcntl, on_fcntl)
TENURE_DETAIL_GENERIC_HOOK(fcntl64, on_fcntl)
TENURE_DETAIL_GENERIC_HOOK(signalfd, on_signalfd)
TENURE_DETAIL_GENERIC_HOOK(recvmsg, on_recvmsg)
TENURE_DETAIL_GENERIC_HOOK(recvmmsg, on_recvmmsg)
TENURE_DETAIL_GENERIC_HOOK(close, on_close)
TENURE_DETAIL_GENERIC_HOOK(mq_close, on_close)

TENURE_DETAIL_CLOSE
