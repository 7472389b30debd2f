// Live bytes by address, in equal patches, so that memory follows the size of the heap and not the number of its
// blocks.
#pragma once

#include <algorithm>
#include <tenure/detail/base/atomic.hpp>
#include <tenure/detail/base/key_index.hpp>

TENURE_DETAIL_OPEN(detail)

/// What is live in one patch. The shares are exact while no more than four sites meet in it.
struct patch {
  static constexpr unsigned shares = 4;

  std::uint32_t young, old;
  std::uint32_t site[shares], share[shares];

  std::uint64_t used() const noexcept { return std::uint64_t{young} + old; }

  // Sites and ages come in no order, so this takes no branch.
  TENURE_DETAIL_INLINED void add(std::uint32_t owner, std::uint32_t bytes, bool is_young) noexcept {
    const std::uint32_t young_bytes = bytes * static_cast<std::uint32_t>(is_young);
    young += young_bytes;
    old += bytes - young_bytes;
    // A fifth site inherits the smallest share, so a site with over a quarter of the bytes is never lost.
    const auto chosen = least(least(rank(0, owner), rank(1, owner)), least(rank(2, owner), rank(3, owner))) % shares;
    site[chosen] = owner;
    share[chosen] += bytes;
  }

  std::uint32_t main_site() const noexcept { return site[std::max_element(share, share + shares) - share]; }

 private:
  /// Lowest for the owner's own share, then by size. The remainder by `shares` is `at`.
  TENURE_DETAIL_INLINED std::uint64_t rank(unsigned at, std::uint32_t owner) const noexcept {
    return (std::uint64_t{share[at]} + 1) * static_cast<std::uint64_t>(site[at] != owner) * shares + at;
  }
  TENURE_DETAIL_INLINED static std::uint64_t least(std::uint64_t a, std::uint64_t b) noexcept { return a < b ? a : b; }
};

class patch_table {
 public:
  static constexpr unsigned group_size = 64;

  struct group {
    std::uint64_t first;  // The number of its first patch: the address over the patch size.
    patch patches[group_size];
  };

  /// Patches are 2^shift bytes long.
  explicit patch_table(unsigned shift) noexcept : shift_(shift) {}

  TENURE_DETAIL_INLINED void add(std::uint64_t begin, std::uint64_t end, std::uint32_t site, bool young) {
    while (begin < end) {
      const std::uint64_t number = begin >> shift_;
      const std::uint64_t border = (number + 1) << shift_;
      const std::uint64_t stop = border < end ? border : end;
      const std::uint64_t first = number - number % group_size;
      if (latest_ == nullptr || latest_->first != first) select(first);
      latest_->patches[number % group_size].add(site, static_cast<std::uint32_t>(stop - begin), young);
      begin = stop;
    }
  }

  unsigned shift() const noexcept { return shift_; }
  const std::vector<group>& groups() const noexcept { return groups_; }

 private:
  __attribute__((noinline)) void select(std::uint64_t first) {
    const std::size_t at = index_.number(first);
    if (at == groups_.size()) groups_.push_back(group{first, {}});
    latest_ = &groups_[at];
  }

  unsigned shift_;
  key_index index_;
  std::vector<group> groups_;
  group* latest_ = nullptr;
};

TENURE_DETAIL_CLOSE
