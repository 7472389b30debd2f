// Hash tables of 64-bit keys. std::unordered_map is several times slower in a debug build, and has a unique symbol,
// which would stop a plugin from being unloaded.
#pragma once

#include <cstdint>
#include <tenure/detail/base/config.hpp>
#include <vector>

TENURE_DETAIL_OPEN(detail)

class key_map {
 public:
  /// A new key's value is 0.
  std::uint64_t& operator[](std::uint64_t key) {
    if (2 * size_ >= capacity_) grow();
    slot& place = slot_for(key);
    size_ += place.used ? 0 : 1;
    place = {key, place.value, true};
    return place.value;
  }

  /// Gives a new key this value, and returns the one that the key has.
  std::uint64_t add(std::uint64_t key, std::uint64_t value) {
    const std::size_t before = size_;
    std::uint64_t& place = (*this)[key];
    return size_ != before ? place = value : place;
  }

  /// Null if the key is not there.
  const std::uint64_t* find(std::uint64_t key) const noexcept {
    return size_ != 0 && slot_for(key).used ? &slot_for(key).value : nullptr;
  }

  std::size_t size() const noexcept { return size_; }

 private:
  struct slot {
    std::uint64_t key, value;
    bool used;
  };

  slot& slot_for(std::uint64_t key) const noexcept {
    slot* slots = slots_.data();
    std::size_t at = static_cast<std::size_t>((key * 0x9e3779b97f4a7c15U) >> 32U) & (capacity_ - 1);
    while (slots[at].used && slots[at].key != key) at = (at + 1) & (capacity_ - 1);
    return slots[at];
  }

  void grow() {
    std::vector<slot> other(capacity_ == 0 ? 64 : 2 * capacity_);
    other.swap(slots_);
    capacity_ = slots_.size();
    for (const slot& each : other) {
      if (each.used) slot_for(each.key) = each;
    }
  }

  mutable std::vector<slot> slots_;
  std::size_t capacity_ = 0, size_ = 0;
};

/// Numbers keys in the order in which they are first seen.
struct key_index : key_map {
  /// From 0. A new key gets the value that size() had before the call.
  std::size_t number(std::uint64_t key) { return static_cast<std::size_t>(add(key, size())); }
};

TENURE_DETAIL_CLOSE
