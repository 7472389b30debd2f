// The calls that make and close descriptors. The hooks only supply stacks: /proc/self/fd says what is open.
#pragma once

#include <tenure/detail/process/mapping_hooks.hpp>

namespace tenure::detail {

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
  for (const long each : std::initializer_list<long>{
#ifdef __x86_64__
           SYS_open,
           SYS_creat,
           SYS_eventfd,
           SYS_epoll_create,
           SYS_inotify_init,
#endif
           SYS_openat,
           SYS_dup,
           SYS_socket,
           SYS_accept,
           SYS_accept4,
           SYS_eventfd2,
           SYS_epoll_create1,
           SYS_inotify_init1,
           SYS_timerfd_create,
           SYS_memfd_create,
           SYS_perf_event_open,
           SYS_userfaultfd,
           io_uring_setup,
           pidfd_open,
           openat2,
           pidfd_getfd,
           memfd_secret}) {
    if (each == number) return true;
  }
  return false;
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

#define TENURE_DETAIL_DESCRIPTOR_HOOK(name) TENURE_DETAIL_GENERIC_HOOK(name, returns_descriptor)
TENURE_DETAIL_DESCRIPTOR_HOOK(open)
TENURE_DETAIL_DESCRIPTOR_HOOK(open64)
TENURE_DETAIL_DESCRIPTOR_HOOK(openat)
TENURE_DETAIL_DESCRIPTOR_HOOK(openat64)
TENURE_DETAIL_DESCRIPTOR_HOOK(__open_2)
TENURE_DETAIL_DESCRIPTOR_HOOK(__open64_2)
TENURE_DETAIL_DESCRIPTOR_HOOK(__openat_2)
TENURE_DETAIL_DESCRIPTOR_HOOK(__openat64_2)
TENURE_DETAIL_DESCRIPTOR_HOOK(creat)
TENURE_DETAIL_DESCRIPTOR_HOOK(creat64)
TENURE_DETAIL_DESCRIPTOR_HOOK(open_by_handle_at)
TENURE_DETAIL_DESCRIPTOR_HOOK(dup)
TENURE_DETAIL_DESCRIPTOR_HOOK(socket)
TENURE_DETAIL_DESCRIPTOR_HOOK(accept)
TENURE_DETAIL_DESCRIPTOR_HOOK(accept4)
TENURE_DETAIL_DESCRIPTOR_HOOK(eventfd)
TENURE_DETAIL_DESCRIPTOR_HOOK(epoll_create)
TENURE_DETAIL_DESCRIPTOR_HOOK(epoll_create1)
TENURE_DETAIL_DESCRIPTOR_HOOK(timerfd_create)
TENURE_DETAIL_DESCRIPTOR_HOOK(inotify_init)
TENURE_DETAIL_DESCRIPTOR_HOOK(inotify_init1)
TENURE_DETAIL_DESCRIPTOR_HOOK(fanotify_init)
TENURE_DETAIL_DESCRIPTOR_HOOK(memfd_create)
TENURE_DETAIL_DESCRIPTOR_HOOK(pidfd_open)
TENURE_DETAIL_DESCRIPTOR_HOOK(pidfd_getfd)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkstemp)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkstemp64)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkstemps)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkstemps64)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkostemp)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkostemp64)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkostemps)
TENURE_DETAIL_DESCRIPTOR_HOOK(mkostemps64)
TENURE_DETAIL_DESCRIPTOR_HOOK(shm_open)
TENURE_DETAIL_DESCRIPTOR_HOOK(mq_open)
TENURE_DETAIL_DESCRIPTOR_HOOK(posix_openpt)
TENURE_DETAIL_DESCRIPTOR_HOOK(getpt)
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

}  // namespace tenure::detail
