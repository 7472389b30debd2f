// What threads_posix.hpp gives, on Windows.
#pragma once

#include <tenure/detail/os/system.hpp>

TENURE_DETAIL_OPEN(detail)

inline int process_id() noexcept { return static_cast<int>(GetCurrentProcessId()); }
inline int thread_id() noexcept { return static_cast<int>(GetCurrentThreadId()); }
inline std::uintptr_t thread_key() noexcept { return GetCurrentThreadId(); }
inline void yield_thread() noexcept { SwitchToThread(); }
inline void sleep_microseconds(long time) noexcept { Sleep(static_cast<DWORD>(time / 1000 + 1)); }
inline std::uint64_t milliseconds_now() noexcept { return GetTickCount64(); }
inline void flush_other_threads() noexcept { FlushProcessWriteBuffers(); }
inline void on_fork_in_child(void (*)()) noexcept {}

inline bool thread_is_alive(int id) noexcept {
  HANDLE thread = OpenThread(SYNCHRONIZE, FALSE, static_cast<DWORD>(id));
  if (thread == nullptr) return false;
  const bool alive = WaitForSingleObject(thread, 0) == WAIT_TIMEOUT;
  CloseHandle(thread);
  return alive;
}

inline address_range thread_stack() noexcept {
  MEMORY_BASIC_INFORMATION region{};
  if (VirtualQuery(&region, &region, sizeof region) == 0) return {};
  return {address_of(region.AllocationBase), address_of(region.BaseAddress) + region.RegionSize};
}

using signal_mask = int;
inline void block_signals(signal_mask&) noexcept {}
inline void restore_signals(const signal_mask&) noexcept {}
inline int defer_cancellation() noexcept { return 0; }
inline void restore_cancellation(int) noexcept {}

TENURE_DETAIL_CLOSE
