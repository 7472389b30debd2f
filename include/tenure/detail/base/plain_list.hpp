// A vector for plain data that costs little to compile: each std::vector adds some seventy functions to a debug build.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <string>
#include <tenure/detail/base/config.hpp>

namespace tenure::detail {

template <class T>
class plain_list {
 public:
  plain_list() = default;
  plain_list(const plain_list&) = delete;
  plain_list& operator=(const plain_list&) = delete;

  void push_back(const T& value) {
    if (bytes_.empty()) bytes_.reserve(256);  // A short string's storage may not be aligned.
    bytes_.append(reinterpret_cast<const char*>(&value), width);
  }
  void truncate(std::size_t size) { bytes_.resize(size * width); }
  void sort(int (*compare)(const void*, const void*)) { std::qsort(bytes_.data(), size(), width, compare); }

  /// In a sorted list, an element for which compare(key, element) is 0, or null.
  [[nodiscard]] const T* find(const void* key, int (*compare)(const void*, const void*)) const {
    return static_cast<const T*>(std::bsearch(key, bytes_.data(), size(), width, compare));
  }

  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() / width; }
  [[nodiscard]] bool empty() const noexcept { return bytes_.empty(); }
  [[nodiscard]] T* begin() const noexcept { return reinterpret_cast<T*>(const_cast<char*>(bytes_.data())); }
  [[nodiscard]] T* end() const noexcept { return begin() + size(); }
  [[nodiscard]] T& back() const noexcept { return end()[-1]; }
  T& operator[](std::size_t index) const noexcept { return begin()[index]; }

 private:
  static constexpr std::size_t width = sizeof(T);

  std::string bytes_;
};

}  // namespace tenure::detail
