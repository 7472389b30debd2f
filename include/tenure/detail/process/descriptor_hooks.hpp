// The calls that make and close descriptors. The hooks only supply stacks: /proc/self/fd says what is open.
#pragma once

#include <tenure/detail/process/closing.hpp>

TENURE_DETAIL_OPEN(detail)

/// `given` is where the call itself has stored it, if it has.
inline void note_descriptor(thread_state* own, hooked_call& call, const origin& from, int descriptor,
                            const int* given = nullptr, std::uint64_t flags = 0) noexcept {
  if (own == nullptr || descriptor < 0) return;
  const section inside(*own);
  const stack_id stack = capture_call(inside, call, from);
  if (descriptor_notes::take(inside, descriptor_type, descriptor, stack, from, given)) flags |= raw_entry::noted;
  open_descriptor(inside, descriptor, stack, flags);
}

/// `real()` returns a descriptor, or -1.
template <class Real>
TENURE_DETAIL_INLINED long make_descriptor(hooked_call& call, const origin& from, Real real) {
  thread_state* const own = tracked_thread_for(from);
  if (injects_failure(own, call, from, descriptor_type)) return refuse(EMFILE, -1);
  const int descriptor = static_cast<int>(real());
  if (descriptor < 0) note_refusal(own, descriptor_type);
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
  note_descriptor(own, call, from, *first, first);
  note_descriptor(own, call, from, *second, second, raw_entry::second_of_pair);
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
  const bool is_stderr = with.integer(1) == STDERR_FILENO;
  thread_state* const own = is_stderr || with.integer(1) == STDOUT_FILENO ? tracked_thread_for(from) : nullptr;
  if (own != nullptr && is_stderr) save_error_stream(*own);
  const long result = is_open(with.integer(1)) ? forward(call, with) : returns_descriptor(call, from, with);
  if (own == nullptr || static_cast<int>(result) < 0) return result;
  if (is_stderr) own->home->options.errors.note_reuse(true);
  own->home->options.errors.let_go_if_detached();
  return result;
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
  const closing event(call, from, with.integer(0));
  return event.finish(event.is_tenures() ? refuse(EBADF, -1) : forward(call, with));
}

/// It returns an error number, and leaves the child's descriptor in its first argument.
inline long on_pidfd_spawn(hooked_call& call, const origin& from, const any_arguments& with) {
  const int error = call.find() != nullptr ? static_cast<int>(forward(call, with)) : ENOSYS;
  if (error == 0 && with.number(0) != 0) note_descriptor(tracked_thread_for(from), call, from, *with.pointer<int>(0));
  return error;
}

// clang-format off
#define TENURE_DETAIL_CALLS_THAT_OPEN(each) \
  each(open) each(open64) each(openat) each(openat64) each(openat2) each(__open_2) each(__open64_2) each(__openat_2) \
  each(__openat64_2) each(creat) each(creat64) each(open_by_handle_at) each(dup) each(socket) each(eventfd) \
  each(epoll_create) each(epoll_create1) each(timerfd_create) each(inotify_init) each(inotify_init1) \
  each(fanotify_init) each(memfd_create) each(pidfd_open) each(pidfd_getfd) each(mkstemp) each(mkstemp64) \
  each(mkstemps) each(mkstemps64) each(mkostemp) each(mkostemp64) each(mkostemps) each(mkostemps64) each(shm_open) \
  each(mq_open) each(posix_openpt) each(getpt)
// clang-format on
#define TENURE_DETAIL_OPENING_HOOK(name) TENURE_DETAIL_MOCKABLE_HOOK(name, returns_descriptor)
TENURE_DETAIL_CALLS_THAT_OPEN(TENURE_DETAIL_OPENING_HOOK)
TENURE_DETAIL_MOCKABLE_HOOK(pipe, fills_array<0>)
TENURE_DETAIL_MOCKABLE_HOOK(pipe2, fills_array<0>)
TENURE_DETAIL_MOCKABLE_HOOK(socketpair, fills_array<3>)
TENURE_DETAIL_MOCKABLE_HOOK(openpty, on_openpty)
TENURE_DETAIL_MOCKABLE_HOOK(pidfd_spawn, on_pidfd_spawn)
TENURE_DETAIL_MOCKABLE_HOOK(pidfd_spawnp, on_pidfd_spawn)
TENURE_DETAIL_MOCKABLE_HOOK(dup2, on_dup2)
TENURE_DETAIL_MOCKABLE_HOOK(dup3, on_dup2)
TENURE_DETAIL_MOCKABLE_HOOK(fcntl, on_fcntl)
TENURE_DETAIL_MOCKABLE_HOOK(fcntl64, on_fcntl)
TENURE_DETAIL_MOCKABLE_HOOK(signalfd, on_signalfd)
TENURE_DETAIL_MOCKABLE_HOOK(close, on_close)
TENURE_DETAIL_MOCKABLE_HOOK(mq_close, on_close)
TENURE_DETAIL_GENERIC_HOOK(accept, returns_descriptor)
TENURE_DETAIL_GENERIC_HOOK(accept4, returns_descriptor)
TENURE_DETAIL_GENERIC_HOOK(recvmsg, on_recvmsg)
TENURE_DETAIL_GENERIC_HOOK(recvmmsg, on_recvmmsg)

TENURE_DETAIL_CLOSE
