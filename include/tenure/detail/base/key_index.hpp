// Hash tables of 64-bit keys. std::unordered_map is several times slower in a debug build, and has a unique symbol,
// which would stop a plugin from being unloaded.
#pragma once

#include <cstdint>
#include <cstring>
#include <tenure/detail/base/config.hpp>
#include <vector>

TENURE_DETAIL_OPEN(detail)

class key_map {
 public:
  /// A new key's value is 0.
  std::uint64_t& operator[](std::uint64_t key) {
    if (4 * size_ >= 3 * capacity_) grow();
    std::uint64_t* slot = slot_for(key);
    if (slot[key_word] == 0) ++size_;
    slot[key_word] = key != 0 ? key : 1;
    return slot[value_word];
  }

  /// Gives a new key this value, and returns the one that the key has.
  std::uint64_t add(std::uint64_t key, std::uint64_t value) {
    const std::size_t before = size_;
    std::uint64_t& place = (*this)[key];
    return size_ != before ? place = value : place;
  }

  /// Null if the key is not there.
  const std::uint64_t* find(std::uint64_t key) const noexcept {
    if (size_ == 0) return nullptr;
    const std::uint64_t* slot = slot_for(key);
    return slot[key_word] != 0 ? slot + value_word : nullptr;
  }

  std::size_t size() const noexcept { return size_; }

 private:
  // Plain words, since each kind of vector adds a hundred functions to a header-only file.
  enum : std::size_t { key_word, value_word, slot_words };

  /// A free slot has the key 0, so that key has a slot of its own, after the others.
  std::uint64_t* slot_for(std::uint64_t key) const noexcept {
    if (key == 0) return words_.data() + capacity_ * slot_words;
    for (auto at = static_cast<std::size_t>((key * 0x9e3779b97f4a7c15U) >> 32U);; ++at) {
      std::uint64_t* slot = words_.data() + (at & (capacity_ - 1)) * slot_words;
      if (slot[key_word] == 0 || slot[key_word] == key) return slot;
    }
  }

  void grow() {
    const std::size_t before = capacity_;
    std::vector<std::uint64_t> other(((before == 0 ? 64 : 2 * before) + 1) * slot_words);
    other.swap(words_);
    capacity_ = words_.size() / slot_words - 1;
    for (std::size_t at = 0; at < other.size() / slot_words; ++at) {
      const std::uint64_t* slot = other.data() + at * slot_words;
      if (slot[key_word] != 0) std::memcpy(slot_for(at < before ? slot[key_word] : 0), slot, slot_words * sizeof *slot);
    }
  }

  mutable std::vector<std::uint64_t> words_;
  std::size_t capacity_ = 0, size_ = 0;
};

/// Numbers keys in the order in which they are first seen.
struct key_index : key_map {
  /// From 0. A new key gets the value that size() had before the call.
  std::size_t number(std::uint64_t key) { return static_cast<std::size_t>(add(key, size())); }
};

TENURE_DETAIL_CLOSE
