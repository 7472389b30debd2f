// The table of what the kernel and the C library keep for a process, apart from memory, descriptors and threads. To
// track one more, describe it here and name its calls: checks, growth and recordings then know it.
#pragma once

#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <tenure/detail/process/child_hooks.hpp>
#include <tenure/detail/process/library_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

inline bool stored_timer(long result, const any_arguments& with, system_object& made) {
  if (static_cast<int>(result) != 0) return false;
  const std::uintptr_t timer = *with.pointer<std::uintptr_t>(2);
  made = {timer, timer, with.pointer<int>(2)};
  return true;
}

/// A forked child has none of its parent's. One that starts threads is known by a pointer, and not by the kernel's id.
inline bool timer_exists(system_object& asked, object_probe& /*probe*/) noexcept {
  itimerspec left;
  return asked.key > INT_MAX || system_call(SYS_timer_gettime, asked.key, &left) != -EINVAL;
}

inline bool returned_pointer(long result, const any_arguments& /*with*/, system_object& made) {
  made = {static_cast<std::uint64_t>(result)};
  return result != 0 && result != -1;
}

inline bool returned_attachment(long result, const any_arguments& with, system_object& made) {
  shmid_ds segment{};
  if (!returned_pointer(result, with, made)) return false;
  system_call(SYS_shmctl, with.at[0], IPC_STAT, &segment);
  made.bytes = segment.shm_segsz;
  return true;
}

/// munmap detaches it too.
inline bool attachment_exists(system_object& asked, object_probe& probe) noexcept {
  const memory_region* region = probe.map.find(asked.value);
  return probe.map.regions().empty() || (region != nullptr && contains(region->line, " /SYSV"));
}

inline std::uint64_t watch_key(const any_arguments& with) noexcept {
  return with.number(0) << 32 | static_cast<unsigned>(with.integer(1));
}

inline bool returned_watch(long result, const any_arguments& with, system_object& made) {
  made = {watch_key({{with.at[0], result}}), static_cast<unsigned>(result)};
  return static_cast<int>(result) >= 0;
}

/// A watch also goes with its file, or with its first event.
inline bool watch_exists(system_object& asked, object_probe& probe) noexcept {
  const auto descriptor = static_cast<int>(asked.key >> 32);
  if (std::exchange(probe.subject, asked.key >> 32) != asked.key >> 32) {
    page_vector<char> text;
    probe.numbers.clear();
    probe.is_known = read_proc_file(numbered_path("/proc/self/fdinfo/", descriptor, "").data, text);
    // The rest is taken line by line, since a sanitizer's strstr reads all of it each time.
    for (std::string_view rest = probe.is_known ? text.begin() : ""; !rest.empty();) {
      std::string_view line = take_until(rest, '\n');
      std::uint64_t watch = 0;
      if (consume(line, "inotify wd:") && read_number(take_until(line, ' '), watch, 16)) probe.numbers.push_back(watch);
    }
    std::sort(probe.numbers.begin(), probe.numbers.end());
  }
  return probe.is_known ? std::binary_search(probe.numbers.begin(), probe.numbers.end(), asked.value)
                        : is_open(descriptor);
}

/// An object with a key may be meant for other programs.
inline bool returned_private_id(long result, const any_arguments& with, system_object& made) {
  made = {static_cast<unsigned>(result)};
  return static_cast<int>(result) >= 0 && with.integer(0) == IPC_PRIVATE;
}

// Any process may remove these.
inline bool segment_exists(system_object& asked, object_probe& /*probe*/) noexcept {
  shmid_ds segment{};
  return system_call(SYS_shmctl, asked.key, IPC_STAT, &segment) == 0 && (segment.shm_perm.mode & SHM_DEST) == 0;
}
inline bool semaphore_set_exists(system_object& asked, object_probe& /*probe*/) noexcept {
  return system_call(SYS_semctl, asked.key, 0, GETVAL) >= 0;
}
inline bool queue_exists(system_object& asked, object_probe& /*probe*/) noexcept {
  msqid_ds queue{};
  return system_call(SYS_msgctl, asked.key, IPC_STAT, &queue) == 0;
}

#define TENURE_DETAIL_OBJECT(variable, name, how, most, exists) \
  TENURE_DETAIL_PER_MODULE inline constexpr object_kind variable{name, object_kind::held::how, most, exists};

TENURE_DETAIL_OBJECT(timers, "timer", as_number, 512, timer_exists)
TENURE_DETAIL_YIELDING_HOOK(timer_create, acquires<timers, stored_timer>)
TENURE_DETAIL_YIELDING_HOOK(timer_delete, releases<timers>)

TENURE_DETAIL_OBJECT(attachments, "shared memory attachment", as_pointer, 1024, attachment_exists)
TENURE_DETAIL_YIELDING_HOOK(shmat, acquires<attachments, returned_attachment>)
TENURE_DETAIL_YIELDING_HOOK(shmdt, releases<attachments>)

TENURE_DETAIL_OBJECT(watches, "inotify watch", as_number_in_descriptor, 2048, watch_exists)
TENURE_DETAIL_YIELDING_HOOK(inotify_add_watch, acquires<watches, returned_watch, true>)
TENURE_DETAIL_YIELDING_HOOK(inotify_rm_watch, releases<watches, watch_key>)

TENURE_DETAIL_OBJECT(named_semaphores, "named semaphore", as_shared_pointer, 1024, nullptr)
TENURE_DETAIL_YIELDING_HOOK(sem_open, acquires<named_semaphores, returned_pointer>)
TENURE_DETAIL_YIELDING_HOOK(sem_close, releases<named_semaphores>)

TENURE_DETAIL_OBJECT(segments, "System V segment", as_number, 256, segment_exists)
TENURE_DETAIL_YIELDING_HOOK(shmget, acquires<segments, returned_private_id>)

TENURE_DETAIL_OBJECT(semaphore_sets, "System V semaphore set", as_number, 256, semaphore_set_exists)
TENURE_DETAIL_YIELDING_HOOK(semget, acquires<semaphore_sets, returned_private_id>)

TENURE_DETAIL_OBJECT(message_queues, "System V queue", as_number, 256, queue_exists)
TENURE_DETAIL_YIELDING_HOOK(msgget, acquires<message_queues, returned_private_id>)

TENURE_DETAIL_CLOSE
