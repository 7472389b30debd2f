// Makes dl_iterate_phdr usable in a forked child. glibc leaves its lock held there if another thread had it at the
// fork, as one does for every frame of an exception before glibc 2.35. The lock is freed rather than avoided, since
// libgcc's unwinder and libbacktrace take it too.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

using program_header = ElfW(Phdr);

inline address_range range_of(const dl_phdr_info& info, const program_header& header) noexcept {
  return {info.dlpi_addr + header.p_vaddr, info.dlpi_addr + header.p_vaddr + header.p_memsz};
}

/// Calls `visit(info)` for each entry of the loader's list, under its lock, until it returns true.
template <class Visit>
void walk_loader_list(Visit visit) noexcept {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* context) { return +(*static_cast<Visit*>(context))(*info); }, &visit);
}

#if defined(__GLIBC__) && defined(__linux__)

/// The depth to which this thread would hold a recursive mutex at `place`, which may be any initialised data. Before
/// glibc 2.34 the loader only counts, and notes no owner, until libpthread has started.
__attribute__((noinline, no_sanitize("address", "thread"))) inline unsigned depth_held(std::uintptr_t place,
                                                                                       int thread) noexcept {
  const volatile auto& mutex = pointer_to<pthread_mutex_t>(place)->__data;
  const bool may_be_held = mutex.__kind == PTHREAD_MUTEX_RECURSIVE && (mutex.__owner == thread || mutex.__owner == 0);
  return may_be_held ? mutex.__count : 0;
}

/// The id that glibc writes into the mutexes of this thread. Only its own fork renews that: vfork and clone do not.
inline int owner_id() noexcept {
  clockid_t clock = -1;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);  // As Linux encodes it.
}

/// The lock has no symbol. It is the mutex in the loader's data that a nested walk holds once more. Null if there is
/// none.
inline pthread_mutex_t* find_loader_lock() noexcept {
  const std::uintptr_t loader = getauxval(AT_BASE);  // 0 in a static program, and in one started as `ld.so ./app`.
  const int thread = owner_id();
  pthread_mutex_t* found = nullptr;
  walk_loader_list([&](const dl_phdr_info& info) {
    for (unsigned i = 0; i < info.dlpi_phnum && (loader == 0 || info.dlpi_addr == loader); ++i) {
      const program_header& header = info.dlpi_phdr[i];
      if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
      constexpr std::uintptr_t step = alignof(pthread_mutex_t);
      const std::uintptr_t begin = range_of(info, header).begin, end = begin + header.p_filesz;
      for (std::uintptr_t at = (begin + step - 1) & ~(step - 1); at + sizeof *found <= end && !found; at += step) {
        const unsigned depth = depth_held(at, thread);
        if (depth == 0) continue;
        walk_loader_list([&](const dl_phdr_info&) {
          if (depth_held(at, thread) == depth + 1) found = pointer_to<pthread_mutex_t>(at);
          return true;
        });
      }
    }
    return found != nullptr;
  });
  return found;
}

/// Unlocks `lock` if the thread that holds it is not in this process.
inline void free_if_abandoned(pthread_mutex_t& lock) noexcept {
  constexpr int being_freed = -1, patience_milliseconds = 1000;
  auto& mutex = lock.__data;
  // A child of vfork shares the lock with threads that it cannot see, and a thread that is just taking or leaving it is
  // not its owner. Where either may be so, only time tells.
  for (int waited = 0; load_acquire(mutex.__lock) != 0; ++waited) {
    const int owner = load_relaxed(mutex.__owner);
    if (owner == being_freed || (owner != 0 && thread_is_alive(owner))) return;
    const bool is_certain = owner_id() == thread_id() && (owner != 0 || is_only_thread());
    if ((is_certain || waited >= patience_milliseconds) && replace_if(mutex.__owner, owner, being_freed)) {
      store_relaxed(mutex.__count, 0);
      store_relaxed(mutex.__nusers, 0);
      store_relaxed(mutex.__owner, 0);
      store_release(mutex.__lock, 0);
      wake_all(reinterpret_cast<std::uint32_t&>(mutex.__lock));
      return;
    }
    sleep_microseconds(1000);
  }
}

/// dlclose unmaps a library before it takes it off the list, and a child may have been forked in between. Other pages
/// may be in its place by now.
inline bool is_half_unloaded(const dl_phdr_info& info) noexcept {
  if (info.dlpi_name[0] == '\0' || !is_readable(address_of(info.dlpi_name))) return false;  // Or probes are refused.
  const program_header *first = info.dlpi_phdr, *end = first + info.dlpi_phnum;
  if (!is_readable(address_of(first)) || !is_readable(address_of(end) - 1)) return true;
  for (; first != end; ++first) {
    if (first->p_type == PT_DYNAMIC) return !is_readable(range_of(info, *first).begin);
  }
  return true;
}

TENURE_DETAIL_PER_MODULE inline pthread_mutex_t* loader_lock = nullptr;

/// Whether a look at the modules would have to wait for a thread that stays inside dl_iterate_phdr.
inline bool is_loader_stuck() noexcept {
#ifndef DLFO_EH_SEGMENT_TYPE
  constexpr int patience_milliseconds = 50;
  pthread_mutex_t* const lock = load_relaxed(loader_lock);
  for (int waited = 0; lock != nullptr && load_acquire(lock->__data.__lock) != 0; sleep_microseconds(1000)) {
    if (load_relaxed(lock->__data.__owner) == owner_id()) break;
    if (++waited > patience_milliseconds) return true;
  }
#endif
  return false;
}

/// Call it before anything that calls dl_iterate_phdr. The first call finds the lock, so it must precede any fork, as
/// a module's start-up does. Returns the `dlpi_name` of an entry whose memory is gone, or null.
TENURE_DETAIL_PER_MODULE inline const char* prepare_loader_list() noexcept {
  static int prepared_process;
  static const char* half_unloaded;
  const int process = process_id(), before = load_acquire(prepared_process);
  if (before == process) return load_relaxed(half_unloaded);
  const errno_keeper keep_errno;
  if (before == 0) {
    store_relaxed(loader_lock, find_loader_lock());
  } else if (pthread_mutex_t* inherited = load_relaxed(loader_lock)) {
    free_if_abandoned(*inherited);
    walk_loader_list([](const dl_phdr_info& info) {
      if (is_half_unloaded(info)) store_relaxed(half_unloaded, info.dlpi_name);
      return false;
    });
  }
  store_release(prepared_process, process);
  return load_relaxed(half_unloaded);
}

#else
inline const char* prepare_loader_list() noexcept { return nullptr; }
#endif

TENURE_DETAIL_CLOSE
