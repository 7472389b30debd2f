// Most words lead where a scan has nothing left to mark: into a library, or into a large block that it has met. This
// remembers such places, so that those words cost one look.
#pragma once

#include <tenure/detail/os/safe_read.hpp>

TENURE_DETAIL_OPEN(detail)

class settled_pages {
 public:
  /// Small for a scan that may end early, which would not pay for the page faults.
  explicit settled_pages(bool is_large) noexcept {
    if (is_large && many_.resize(16384)) {
      pages_ = many_.begin();
      mask_ = many_.size() - 1;
    }
  }

  /// `address` has no more than 48 bits.
  TENURE_DETAIL_INLINED bool contains(std::uintptr_t address) const noexcept {
    const std::uint64_t entry = pages_[address / smallest_page & mask_];
    return (entry >> 16 ^ address) < smallest_page && (address - (entry >> 16)) % smallest_page < (entry & 0xffff);
  }

  /// Notes the part of `range` that is in the page of `address`, if it touches an edge of that.
  TENURE_DETAIL_INLINED void add(std::uintptr_t address, address_range range) noexcept {
    const std::uintptr_t begin = address & ~(smallest_page - 1), end = begin + smallest_page;
    if (range.begin > begin && range.end < end) return;
    std::uint64_t& entry = pages_[address / smallest_page & mask_];
    const bool is_known = (entry >> 16 ^ address) < smallest_page;
    std::uint64_t tail = is_known ? -(entry >> 16) % smallest_page : 0, head = is_known ? (entry & 0xffff) - tail : 0;
    if (range.begin <= begin) {
      head = (range.end < end ? range.end : end) - begin;
    } else {
      tail = end - range.begin;
    }
    entry = (begin + -tail % smallest_page) << 16 | (head + tail);
  }

 private:
  /// What is settled in a page is its tail and its head, which make one run that wraps round. An entry is the address
  /// where that starts, and in the low 16 bits its length.
  std::uint64_t few_[256] = {};
  page_vector<std::uint64_t> many_;
  std::uint64_t* pages_ = few_;
  std::size_t mask_ = std::size(few_) - 1;
};

TENURE_DETAIL_CLOSE
