// Memory that comes straight from the system, so that tenure never uses the heap that it is watching.
#pragma once

#include <tenure/detail/base/page_containers.hpp>
#include <tenure/detail/os/system.hpp>

TENURE_DETAIL_OPEN(detail)

inline std::uintptr_t page_size() noexcept {
#ifdef _WIN32
  return 4096;
#else
  return static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
#endif
}

namespace sanitizer {
// ThreadSanitizer must hear of new pages, or it would judge them by what was there before.
TENURE_DETAIL_INTERCEPTOR(void*, map, "mmap", void*, std::size_t, int, int, int, long)
}  // namespace sanitizer

constexpr int no_file = -1, shared_with_children = -2;

/// Zeroed pages that cost nothing until they are touched, or null. `file` is one of the above, or one to copy.
inline void* map_pages(std::size_t bytes, [[maybe_unused]] int file = no_file) noexcept {
#ifdef _WIN32
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
#else
  const int flags = (file == shared_with_children ? MAP_SHARED : MAP_PRIVATE) | (file < 0 ? MAP_ANONYMOUS : 0);
#if defined(__linux__) && defined(__LP64__)
  if (sanitizer::checks_races() && sanitizer::map() != nullptr) {
    const errno_keeper keep_errno;
    void* pages = sanitizer::map()(nullptr, bytes, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
    return pages == MAP_FAILED ? nullptr : pages;
  }
  const long result = system_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
  return result < 0 ? nullptr : pointer_to(static_cast<std::uintptr_t>(result));
#else
  const errno_keeper keep_errno;
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file < 0 ? no_file : file, 0);
  return pages == MAP_FAILED ? nullptr : pages;
#endif
#endif
}

inline void unmap_pages(void* pages, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef _WIN32
  VirtualFree(pages, 0, MEM_RELEASE);
#elif defined(__linux__)
  system_call(SYS_munmap, pages, bytes);
#else
  ::munmap(pages, bytes);
#endif
}

/// Hints that these pages are about to be written.
inline void fill_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__linux__) && defined(MADV_POPULATE_WRITE)
  system_call(SYS_madvise, address_of(start) & ~std::uintptr_t{4095}, bytes, MADV_POPULATE_WRITE);
#endif
}

/// Fills an empty pointer with fresh pages, though other threads may try at once. Returns it, or null.
template <class T>
T* map_once(T*& place) noexcept {
  if (T* present = load_acquire(place)) return present;
  void* fresh = map_pages(sizeof(T));
  if (fresh != nullptr && !replace_if(place, nullptr, static_cast<T*>(fresh))) unmap_pages(fresh, sizeof(T));
  return load_acquire(place);
}

struct system_pages {
  static void* map(std::size_t bytes) noexcept { return map_pages(bytes); }
  static void unmap(void* pages, std::size_t bytes) noexcept { unmap_pages(pages, bytes); }
};

using arena = basic_arena<system_pages>;
template <class T>
using page_vector = basic_page_vector<T, system_pages>;

TENURE_DETAIL_CLOSE
