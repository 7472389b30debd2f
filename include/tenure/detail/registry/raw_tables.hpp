// Raw descriptors and mappings.
#pragma once

#include <algorithm>
#include <tenure/detail/registry/cohort_table.hpp>
#include <tenure/detail/stack/call_tree.hpp>

namespace tenure::detail {

/// How a descriptor or mapping was acquired, in one word. All zero is none.
struct raw_entry {
  enum flag : std::uint64_t { live = 1, kept = 2, reported = 4 };
  std::uint64_t word;

  static raw_entry make(stack_id stack, cohort_id cohort, std::uint64_t flags) noexcept {
    return {std::uint64_t{cohort} << 32 | std::uint64_t{stack} << 8 | flags | live};
  }
  [[nodiscard]] bool has(std::uint64_t flags) const noexcept { return (word & flags) != 0; }
  [[nodiscard]] stack_id stack() const noexcept { return word >> 8 & 0xffffff; }
  [[nodiscard]] cohort_id cohort() const noexcept { return static_cast<cohort_id>(word >> 32); }
};

/// Takes no lock, since open and close are legal in a signal handler.
class descriptor_table {
 public:
  /// Null if there is no room.
  std::uint64_t* slot(int descriptor) noexcept {
    const auto number = static_cast<unsigned>(descriptor);
    chunk* part = number / chunk_size < chunk_count ? map_once(chunks_[number / chunk_size]) : nullptr;
    if (part == nullptr) return nullptr;
    raise_to(end_, number + 1);
    return &part->words[number % chunk_size];
  }

  [[nodiscard]] raw_entry at(int descriptor) const noexcept {
    const auto number = static_cast<unsigned>(descriptor);
    const chunk* part = number < load_acquire(end_) ? load_acquire(chunks_[number / chunk_size]) : nullptr;
    return {part != nullptr ? load_acquire(part->words[number % chunk_size]) : 0};
  }

  /// Calls `visit(descriptor, entry)` for each that is recorded, in order.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (unsigned number = 0; number < load_acquire(end_); ++number) {
      if (load_acquire(chunks_[number / chunk_size]) == nullptr) number |= chunk_size - 1;
      const raw_entry entry = at(static_cast<int>(number));
      if (entry.has(raw_entry::live)) visit(static_cast<int>(number), entry);
    }
  }

 private:
  static constexpr unsigned chunk_size = 4096, chunk_count = 4096;
  struct chunk {
    std::uint64_t words[chunk_size];
  };
  unsigned end_;
  chunk* chunks_[chunk_count];
};

struct mapping {
  address_range range;
  raw_entry entry;
  bool scanned;  // Whether it can hold pointers: it is anonymous or writable.
};

/// Disjoint ranges, in order. Hold `lock` to use it.
class mapping_table {
 public:
  spin_lock lock;

  [[nodiscard]] mapping* begin() const noexcept { return items_; }
  [[nodiscard]] mapping* end() const noexcept { return items_ + size_; }

  /// The first mapping that ends after `address`, or the end.
  [[nodiscard]] mapping* from(std::uintptr_t address) const noexcept {
    return std::partition_point(begin(), end(), [&](const mapping& each) { return each.range.end <= address; });
  }

  [[nodiscard]] TENURE_DETAIL_INLINED mapping* containing(std::uintptr_t address) const noexcept {
    if (size_ == 0 || address < items_[0].range.begin || address >= items_[size_ - 1].range.end) return nullptr;
    mapping* found = from(address);
    return found->range.contains(address) ? found : nullptr;
  }

  /// Its range must be free. False if there is no memory.
  bool insert(const mapping& fresh) noexcept {
    if (size_ == capacity_ && !grow()) return false;
    mapping* place = from(fresh.range.begin);
    std::memmove(place + 1, place, static_cast<std::size_t>(end() - place) * sizeof(mapping));
    *place = fresh;
    ++size_;
    return true;
  }

  void erase(mapping* gone) noexcept {
    --size_;
    std::memmove(gone, gone + 1, static_cast<std::size_t>(end() - gone) * sizeof(mapping));
  }

  /// False if it was being changed at the fork, and so had to be emptied.
  bool restart_in_child() noexcept {
    if (!lock.break_open()) return true;
    *this = {};
    return false;
  }

 private:
  bool grow() noexcept {
    const std::size_t capacity = capacity_ != 0 ? capacity_ * 2 : 128;
    auto* larger = static_cast<mapping*>(map_pages(capacity * sizeof(mapping)));
    if (larger == nullptr) return false;
    if (items_ != nullptr) {
      std::memcpy(larger, items_, size_ * sizeof(mapping));
      unmap_pages(items_, capacity_ * sizeof(mapping));
    }
    items_ = larger;
    capacity_ = capacity;
    return true;
  }

  mapping* items_;
  std::size_t size_, capacity_;
};

}  // namespace tenure::detail
