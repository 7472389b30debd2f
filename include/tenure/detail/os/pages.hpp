// Memory that comes straight from the system, so that tenure never uses the heap that it is watching.
#pragma once

#include <cstring>
#include <tenure/detail/os/system.hpp>

namespace tenure::detail {

/// Zeroed pages that cost nothing until they are touched, or null.
inline void* map_pages(std::size_t bytes) noexcept {
#ifdef _WIN32
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
#elif defined(__linux__) && defined(__LP64__) && !TENURE_DETAIL_SANITIZED
  const long result =
      system_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return result < 0 ? nullptr : pointer_to(static_cast<std::uintptr_t>(result));
#else
  const errno_keeper keep_errno;
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
#endif
}

inline void unmap_pages(void* pages, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef _WIN32
  VirtualFree(pages, 0, MEM_RELEASE);
#elif defined(__linux__) && !TENURE_DETAIL_SANITIZED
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

/// Hands out zeroed memory that is never given back. Takes no lock, so a signal handler may use it.
class arena {
 public:
  /// Aligned to a cache line; null if there is no memory.
  void* allocate(std::size_t bytes) noexcept {
    bytes = (bytes + line - 1) & ~(line - 1);
    if (bytes > sizeof(chunk::space) / 4) return map_pages(bytes);
    for (;;) {
      chunk* current = load_acquire(current_);
      if (current != nullptr) {
        const std::size_t end = add_atomically(current->used, bytes);
        if (end <= sizeof current->space) return current->space + end - bytes;
      }
      void* fresh = map_pages(sizeof(chunk));
      if (fresh == nullptr) return nullptr;
      if (!replace_if(current_, current, static_cast<chunk*>(fresh))) unmap_pages(fresh, sizeof(chunk));
    }
  }

  template <class T>
  T* make() noexcept {
    return static_cast<T*>(allocate(sizeof(T)));
  }

 private:
  static constexpr std::size_t line = 64;
  struct chunk {
    std::size_t used;
    alignas(line) char space[std::size_t{256} * 1024 - line];
  };
  chunk* current_;
};

/// The untyped part of page_vector.
class page_buffer {
 public:
  page_buffer() noexcept = default;
  page_buffer(const page_buffer&) = delete;
  page_buffer& operator=(const page_buffer&) = delete;
  ~page_buffer() {
    if (data_ != nullptr) unmap_pages(data_, capacity_);
  }

  /// True if something was ever dropped for want of memory.
  [[nodiscard]] bool failed() const noexcept { return failed_; }

 protected:
  __attribute__((noinline)) bool grow(std::size_t needed, std::size_t used) noexcept {
    std::size_t capacity = capacity_ != 0 ? capacity_ * 2 : 16384;
    if (capacity < needed) capacity = needed;
    void* larger = map_pages(capacity);
    if (larger == nullptr) {
      failed_ = true;
      return false;
    }
    if (data_ != nullptr) {
      std::memcpy(larger, data_, used);
      unmap_pages(data_, capacity_);
    }
    data_ = larger;
    capacity_ = capacity;
    return true;
  }

  void* data_ = nullptr;
  std::size_t capacity_ = 0;
  bool failed_ = false;
};

/// A vector of plain data that takes no lock and never throws, for use while other threads are stopped.
template <class T>
class page_vector : public page_buffer {
 public:
  TENURE_DETAIL_INLINED bool push_back(const T& value) noexcept {
    if ((size_ + 1) * sizeof(T) > capacity_ && !grow((size_ + 1) * sizeof(T), size_ * sizeof(T))) return false;
    begin()[size_++] = value;
    return true;
  }

  /// Elements that the vector never had before are zero.
  bool resize(std::size_t size) noexcept {
    if (size * sizeof(T) > capacity_ && !grow(size * sizeof(T), size_ * sizeof(T))) return false;
    size_ = size;
    return true;
  }

  TENURE_DETAIL_INLINED T pop_back() noexcept { return begin()[--size_]; }
  void clear() noexcept { size_ = 0; }
  [[nodiscard]] TENURE_DETAIL_INLINED std::size_t size() const noexcept { return size_; }
  [[nodiscard]] TENURE_DETAIL_INLINED bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] TENURE_DETAIL_INLINED T* begin() const noexcept { return static_cast<T*>(data_); }
  [[nodiscard]] TENURE_DETAIL_INLINED T* end() const noexcept { return begin() + size_; }
  TENURE_DETAIL_INLINED T& operator[](std::size_t index) const noexcept { return begin()[index]; }

 private:
  std::size_t size_ = 0;
};

}  // namespace tenure::detail
