// Containers that work inside malloc: their memory comes from `Pages::map`, zeroed, and never from the heap.
#pragma once

#include <cstring>
#include <tenure/detail/base/atomic.hpp>

TENURE_DETAIL_OPEN(detail)

/// Hands out zeroed memory that is never given back. Takes no lock, so a signal handler may use it.
template <class Pages>
class basic_arena {
 public:
  /// Aligned to a cache line; null if there is no memory.
  void* allocate(std::size_t bytes) noexcept {
    bytes = (bytes + line - 1) & ~(line - 1);
    if (bytes > sizeof(chunk::space) / 4) return Pages::map(bytes);
    for (;;) {
      chunk* current = load_acquire(current_);
      if (current != nullptr) {
        const std::size_t end = add_atomically(current->used, bytes);
        if (end <= sizeof current->space) return current->space + end - bytes;
      }
      void* fresh = Pages::map(sizeof(chunk));
      if (fresh == nullptr) return nullptr;
      if (!replace_if(current_, current, static_cast<chunk*>(fresh))) Pages::unmap(fresh, sizeof(chunk));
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

/// The untyped part of basic_page_vector.
template <class Pages>
class page_buffer {
 public:
  page_buffer() noexcept = default;
  page_buffer(const page_buffer&) = delete;
  page_buffer& operator=(const page_buffer&) = delete;
  ~page_buffer() {
    if (data_ != nullptr) Pages::unmap(data_, capacity_);
  }

  /// True if something was ever dropped for want of memory.
  bool failed() const noexcept { return failed_; }

 protected:
  __attribute__((noinline)) bool grow(std::size_t needed, std::size_t used) noexcept {
    std::size_t capacity = capacity_ != 0 ? capacity_ * 2 : 16384;
    if (capacity < needed) capacity = needed;
    void* larger = Pages::map(capacity);
    if (larger == nullptr) {
      failed_ = true;
      return false;
    }
    if (data_ != nullptr) {
      std::memcpy(larger, data_, used);
      Pages::unmap(data_, capacity_);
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
template <class T, class Pages>
class basic_page_vector : public page_buffer<Pages> {
 public:
  TENURE_DETAIL_INLINED bool push_back(const T& value) noexcept {
    if ((size_ + 1) * sizeof(T) > this->capacity_ && !this->grow((size_ + 1) * sizeof(T), size_ * sizeof(T)))
      return false;
    begin()[size_++] = value;
    return true;
  }

  /// Elements that the vector never had before are zero.
  bool resize(std::size_t size) noexcept {
    if (size * sizeof(T) > this->capacity_ && !this->grow(size * sizeof(T), size_ * sizeof(T))) return false;
    size_ = size;
    return true;
  }

  TENURE_DETAIL_INLINED T pop_back() noexcept { return begin()[--size_]; }
  void clear() noexcept { size_ = 0; }
  TENURE_DETAIL_INLINED std::size_t size() const noexcept { return size_; }
  TENURE_DETAIL_INLINED bool empty() const noexcept { return size_ == 0; }
  TENURE_DETAIL_INLINED T* begin() const noexcept { return static_cast<T*>(this->data_); }
  TENURE_DETAIL_INLINED T* end() const noexcept { return begin() + size_; }
  TENURE_DETAIL_INLINED T& operator[](std::size_t index) const noexcept { return begin()[index]; }

 private:
  std::size_t size_ = 0;
};

TENURE_DETAIL_CLOSE
