// Numbers each block by its call stack, so that it can be found again in another run.
#pragma once

#include <tenure/detail/check/fold.hpp>

#include "testimony.hpp"

namespace tenure::tool {

/// Its pages are no roots of a scan. It never calls malloc, from which it is called. The caller holds a lock.
class block_book {
 public:
  explicit block_book(const detail::registry& state) noexcept : state_(state) {
    box.hooks = {state.hook_code.begin, state.hook_code.end};
  }

  testimony::mailbox box{};

  /// Null if there is no memory.
  const testimony::block* add(std::uintptr_t address, std::uint64_t size, detail::stack_id stack) noexcept {
    if (2 * used_ >= box.capacity && !rebuild()) return nullptr;
    const std::uint32_t site = site_of(stack);
    if (site == sites_.size()) return nullptr;
    testimony::block& entry = slot(blocks_, box.capacity, address);
    used_ += entry.address == 0 ? 1 : 0;
    entry = {address, size, ++serial_, site, static_cast<std::uint32_t>(sites_[site].count++)};
    return &entry;
  }

  /// The live block that starts at `address`, or null.
  testimony::block* find(std::uintptr_t address) noexcept {
    testimony::block* const entry = blocks_ != nullptr ? &slot(blocks_, box.capacity, address) : nullptr;
    return entry != nullptr && entry->address != 0 && entry->size != testimony::block::freed ? entry : nullptr;
  }

  [[nodiscard]] const testimony::site& site(const testimony::block& block) const noexcept { return sites_[block.site]; }

 private:
  /// A hash table from a key that is not 0 to a place in `sites_`, plus one.
  struct site_index {
    struct entry {
      std::uint64_t address, place;
    };
    entry* entries = nullptr;
    std::uint64_t capacity = 0, used = 0;

    std::uint64_t* at(std::uint64_t key) noexcept {
      if (2 * used >= capacity && !move_table(entries, capacity, 4 * used, [](const entry&) { return true; }))
        return nullptr;
      entry& found = slot(entries, capacity, key);
      used += std::exchange(found.address, key) == 0 ? 1 : 0;
      return &found.place;
    }
  };

  template <class Entry>
  static Entry& slot(Entry* table, std::uint64_t capacity, std::uint64_t key) noexcept {
    std::uint64_t at = detail::spread(key) >> (64 - __builtin_ctzll(capacity));
    while (table[at].address != 0 && table[at].address != key) at = (at + 1) & (capacity - 1);
    return table[at];
  }

  template <class Entry, class Keeps>
  static bool move_table(Entry*& table, std::uint64_t& capacity, std::uint64_t least, Keeps keeps) noexcept {
    std::uint64_t larger = 1024;
    while (larger < least) larger *= 2;
    auto* const fresh = static_cast<Entry*>(detail::map_pages(larger * sizeof(Entry)));
    if (fresh == nullptr) return false;
    for (const Entry* each = table; each != table + capacity; ++each) {
      if (each->address != 0 && keeps(*each)) slot(fresh, larger, each->address) = *each;
    }
    if (table != nullptr) detail::unmap_pages(table, capacity * sizeof(Entry));
    table = fresh;
    capacity = larger;
    return true;
  }

  bool rebuild() noexcept {
    const auto is_live = [](const testimony::block& each) {
      return each.address != 0 && each.size != testimony::block::freed;
    };
    const auto live = static_cast<std::uint64_t>(std::count_if(blocks_, blocks_ + box.capacity, is_live));
    if (!move_table(blocks_, box.capacity, 3 * live, is_live)) return false;
    box.blocks = blocks_;
    used_ = live;
    return true;
  }

  /// The size of `sites_` if there is no memory.
  std::uint32_t site_of(detail::stack_id stack) noexcept {
    std::uint64_t* const known = by_stack_.at(std::uint64_t{stack} + 1);
    if (known != nullptr && *known == 0) *known = add_site(state_.stacks[stack]);
    return static_cast<std::uint32_t>(known != nullptr && *known != 0 ? *known - 1 : sites_.size());
  }

  std::uint64_t add_site(const detail::stack_view& calls) noexcept {
    detail::text_hash hash;
    testimony::site fresh{};
    std::size_t kept = 0;
    for (std::size_t at = 0; at < calls.size(); ++at) {
      if (state_.hook_code.contains(calls[at].pc)) continue;
      // Code that is made at run time has no place that lasts.
      if (calls.module(at).path != nullptr) hash.add(calls[at].pc - calls.module(at).loaded.bias);
      if (kept < fresh.calls.size()) fresh.calls[kept++] = calls[at].pc;
    }
    fresh.hash = hash.value() | 1U;
    std::uint64_t* const place = by_hash_.at(fresh.hash);
    if (place != nullptr && *place == 0 && sites_.push_back(fresh)) *place = sites_.size();
    box.sites = sites_.begin();
    box.site_count = sites_.size();
    return place != nullptr ? *place : 0;
  }

  const detail::registry& state_;
  testimony::block* blocks_ = nullptr;
  std::uint64_t used_ = 0, serial_ = 0;
  detail::page_vector<testimony::site> sites_;
  site_index by_stack_, by_hash_;
};

}  // namespace tenure::tool
