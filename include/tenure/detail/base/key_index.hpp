// Numbers 64-bit keys in the order in which they are first seen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tenure/detail/base/config.hpp>
#include <vector>

namespace tenure::detail {

class key_index {
 public:
  /// The key's number, from 0. A new key gets the value that size() had before the call.
  std::size_t number(std::uint64_t key) {
    if (2 * size_ >= capacity_) grow();
    std::uint64_t* slot = find(key);
    if (slot[1] == 0) {
      slot[0] = key;
      slot[1] = ++size_;
    }
    return static_cast<std::size_t>(slot[1] - 1);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  std::uint64_t* find(std::uint64_t key) noexcept {
    std::uint64_t* slots = slots_.data();
    std::size_t at = static_cast<std::size_t>((key * 0x9e3779b97f4a7c15U) >> 32U) & (capacity_ - 1);
    while (slots[2 * at + 1] != 0 && slots[2 * at] != key) at = (at + 1) & (capacity_ - 1);
    return slots + 2 * at;
  }

  void grow() {
    const std::size_t capacity = capacity_ == 0 ? 64 : 2 * capacity_;
    std::vector<std::uint64_t> other(2 * capacity);
    other.swap(slots_);
    capacity_ = capacity;
    for (std::size_t at = 0; at < other.size(); at += 2) {
      if (other[at + 1] == 0) continue;
      std::uint64_t* slot = find(other[at]);
      slot[0] = other[at];
      slot[1] = other[at + 1];
    }
  }

  std::vector<std::uint64_t> slots_;  // Pairs of a key and its number plus one.
  std::size_t capacity_ = 0, size_ = 0;
};

}  // namespace tenure::detail
