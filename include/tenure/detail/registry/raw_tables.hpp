// Raw descriptors and mappings.
#pragma once

#include <new>
#include <tenure/detail/registry/cohort_table.hpp>
#include <tenure/detail/stack/stack_store.hpp>

TENURE_DETAIL_OPEN(detail)

/// How a descriptor or mapping was acquired, in one word. One that is not `live` may have the stack that closed it.
struct raw_entry {
  enum flag : std::uint64_t {
    live = 1,
    kept = 2,
    reported = 4,
    second_of_pair = 8,  // One call made it and another, as pipe does.
    noted = 16,          // See descriptor_notes.hpp.
    lasting = 32,        // A check has found that it serves the whole process.
  };
  std::uint64_t word;

  static raw_entry make(stack_id stack, cohort_id cohort, std::uint64_t flags) noexcept {
    return {std::uint64_t{cohort} << 32 | std::uint64_t{stack} << 8 | flags | live};
  }
  static raw_entry closed_by(stack_id stack) noexcept { return {std::uint64_t{stack} << 8}; }
  bool has(std::uint64_t flags) const noexcept { return (word & flags) != 0; }
  stack_id stack() const noexcept { return word >> 8 & 0xffffff; }
  cohort_id cohort() const noexcept { return static_cast<cohort_id>(word >> 32); }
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

  raw_entry at(int descriptor) const noexcept {
    const auto number = static_cast<unsigned>(descriptor);
    const chunk* part = number < load_acquire(end_) ? load_acquire(chunks_[number / chunk_size]) : nullptr;
    return {part != nullptr ? load_acquire(part->words[number % chunk_size]) : 0};
  }

  /// Adds `flags`, unless the descriptor has been closed since it was `seen`.
  void mark(int descriptor, raw_entry seen, std::uint64_t flags) noexcept {
    if (seen.has(raw_entry::live)) replace_if(*slot(descriptor), seen.word, seen.word | flags);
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

  mapping* begin() const noexcept { return items_.begin(); }
  mapping* end() const noexcept { return items_.end(); }

  /// The first mapping that ends after `address`, or the end.
  mapping* from(std::uintptr_t address) const noexcept {
    return std::partition_point(begin(), end(), [&](const mapping& each) { return each.range.end <= address; });
  }

  TENURE_DETAIL_INLINED mapping* containing(std::uintptr_t address) const noexcept {
    if (items_.empty() || address < items_[0].range.begin || address >= end()[-1].range.end) return nullptr;
    mapping* found = from(address);
    return found->range.contains(address) ? found : nullptr;
  }

  /// Its range must be free. False if there is no memory.
  bool insert(const mapping& fresh) noexcept {
    const std::ptrdiff_t place = from(fresh.range.begin) - begin();
    if (!items_.push_back(fresh)) return false;
    *(std::move_backward(begin() + place, end() - 1, end()) - 1) = fresh;
    return true;
  }

  void erase(mapping* gone) noexcept {
    std::move(gone + 1, end(), gone);
    items_.pop_back();
  }

  /// False if it was being changed at the fork, and so had to be emptied.
  bool restart_in_child() noexcept {
    if (!lock.break_open()) return true;
    new (&items_) page_vector<mapping>;
    return false;
  }

 private:
  page_vector<mapping> items_;
};

TENURE_DETAIL_CLOSE
