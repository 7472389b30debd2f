// Copies of strings that outlive the module which supplied them.
#pragma once

#include <tenure/detail/os/pages.hpp>

TENURE_DETAIL_OPEN(detail)

/// Spreads the bits of `value` over the high end of the result.
TENURE_DETAIL_INLINED std::uint64_t spread(std::uint64_t value) noexcept { return value * 0x9e3779b97f4a7c15U; }

/// Equal strings get one address. Takes no lock.
class text_table {
 public:
  /// Null if there is no memory.
  const char* intern(arena& memory, const char* text, std::size_t size) noexcept {
    std::uint64_t hash = size;
    for (std::size_t i = size > 16 ? size - 16 : 0; i < size; ++i)
      hash = hash * 31 + static_cast<unsigned char>(text[i]);
    entry*& head = buckets_[spread(hash) >> (64 - bucket_bits)];
    for (entry* fresh = nullptr;;) {
      entry* const first = load_acquire(head);
      for (entry* each = first; each != nullptr; each = each->next) {
        if (each->size == size && std::memcmp(each + 1, text, size) == 0) return reinterpret_cast<char*>(each + 1);
      }
      if (fresh == nullptr) fresh = static_cast<entry*>(memory.allocate(sizeof(entry) + size + 1));
      if (fresh == nullptr) return nullptr;
      *fresh = {first, size};
      std::memcpy(fresh + 1, text, size);
      if (replace_if(head, first, fresh)) return reinterpret_cast<char*>(fresh + 1);
    }
  }

  const char* intern(arena& memory, const char* text) noexcept { return intern(memory, text, std::strlen(text)); }

 private:
  struct entry {  // The text follows it.
    entry* next;
    std::size_t size;
  };
  static constexpr unsigned bucket_bits = 9;
  entry* buckets_[1U << bucket_bits];
};

TENURE_DETAIL_CLOSE
