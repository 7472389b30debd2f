// The calls that make a child process. No hook is needed for a wait: the kernel says which children are left.
#pragma once

#include <sys/wait.h>

#include <tenure/detail/process/object_records.hpp>
#include <tenure/detail/process/succession.hpp>
#include <tenure/detail/process/tail_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

inline bool child_exists(system_object& asked, object_probe& /*probe*/) noexcept {
  siginfo_t child{};
  if (system_call(SYS_waitid, P_PID, asked.key, &child, WEXITED | WNOHANG | WNOWAIT, 0) == -ECHILD) return false;
  asked.detail = child.si_pid != 0 ? "ended without being waited for" : "still running";
  return true;
}

TENURE_DETAIL_PER_MODULE inline constexpr object_kind child_processes{"child process", object_kind::held::as_process_id,
                                                                      256, child_exists};

/// With `IsDaemon`, only the child returns.
template <bool IsDaemon = false>
long forks(hooked_call& call, const origin& from, const any_arguments& with) {
  registry* const state = the_registry();
  // No report can be made while the allocator is locked, or before the child has a thread for it.
  const int report_signal = state != nullptr ? static_cast<int>(state->options.report_signal) : 0;
  const signals_held_back held(stop_signal_bits() | signal_bit(report_signal));
  thread_state* const own = tracked_thread_for(from);
  if (own == nullptr || own->busy) return forward(call, with);
  review_now_and_then<child_processes>(from);
  succession::before_fork(*own->home);
  const int parent = process_id(), result = static_cast<int>(forward(call, with));
  const errno_keeper keep_errno;
  if (process_id() != parent) {
    succession::in_child(*own->home);
    if (IsDaemon) succession::is_daemon(*own->home);
  } else if (result > 0) {
    succession::in_parent(result);
    note_object(child_processes, call, from, {static_cast<unsigned>(result)});
  } else {
    note_refusal(child_processes, from);
  }
  return result;
}

inline long on_setsid(hooked_call& call, const origin& from, const any_arguments& with) {
  const int result = static_cast<int>(forward(call, with));
  thread_state* const own = result > 0 ? tracked_thread_for(from) : nullptr;
  if (own != nullptr) succession::detaches(*own->home);
  return result;
}

inline long spawns_child(hooked_call& call, const origin& from, const any_arguments& given) {
  review_now_and_then<child_processes>(from);
  any_arguments with = given;
  pid_t unwanted = 0;
  if (with.at[0] == 0) with.at[0] = kernel_argument(&unwanted);
  const int error = static_cast<int>(forward(call, with));
  const auto child = static_cast<unsigned>(error == 0 ? *with.pointer<pid_t>(0) : 0);
  if (error == 0) note_object(child_processes, call, from, {child, child, given.pointer<pid_t>(0)});
  return error;
}

TENURE_DETAIL_FOR_ASSEMBLY(long, after_vfork, long result) {
  static hooked_call call{"vfork"};
  if (result < 0) return refuse(static_cast<int>(-result), -1);
  note_object(child_processes, call, TENURE_DETAIL_CALLER(), {static_cast<std::uint64_t>(result)});
  TENURE_DETAIL_KEEP_FRAME();
  return result;
}

TENURE_DETAIL_ASSEMBLY("tenure_vfork", ".hidden tenure_vfork\n", TENURE_DETAIL_VFORK_THEN("tenure_after_vfork"))
__attribute__((visibility("hidden"))) int own_vfork() __asm__("tenure_vfork");

// A sanitizer must see the call, so there the child goes unrecorded.
TENURE_DETAIL_TAIL_HOOK(vfork) {
  TENURE_DETAIL_FORWARDED static hooked_call call{"vfork"};
  if (sanitizer::is_present()) return call.real != nullptr ? call.real : next_definition(call.name);
  review_now_and_then<child_processes>({pc, sp, fp});
  return runtime.libc.contains(address_of(call.find())) ? reinterpret_cast<void*>(own_vfork) : call.find();
}

TENURE_DETAIL_YIELDING_HOOK(fork, forks<>)
TENURE_DETAIL_YIELDING_HOOK(forkpty, forks<>)
TENURE_DETAIL_YIELDING_HOOK(daemon, forks<true>)
TENURE_DETAIL_YIELDING_HOOK(setsid, on_setsid)
#if !defined(TENURE_DETAIL_PRELOAD) || TENURE_DETAIL_SANITIZED  // That library has hooks of its own.
TENURE_DETAIL_YIELDING_HOOK(posix_spawn, spawns_child)
TENURE_DETAIL_YIELDING_HOOK(posix_spawnp, spawns_child)
#endif

TENURE_DETAIL_CLOSE
