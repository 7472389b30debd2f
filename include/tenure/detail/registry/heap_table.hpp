// The raw heap: one word for each 32 bytes of address space, at a place that follows from the address. So there is no
// lock and no search, and no address is stored that could keep a block alive in another checker's eyes.
#pragma once

#include <tenure/detail/registry/cohort_table.hpp>
#include <tenure/detail/stack/stack_store.hpp>

TENURE_DETAIL_OPEN(detail)

enum class block_family : std::uint8_t {
  malloc,
  new_object,
  new_array,
  malloc_with_slack,  // The program has asked for its usable size, and may use all of that.
};

/// What wrappers have to do with a block.
enum class block_claim : std::uint8_t { none, one_owner_inside, owners_inside, wrapped };

/// The layout of a word of the table.
namespace block_bits {
constexpr std::uint64_t state = 3, live = 1, freed = 2, size_word = 3;
constexpr std::uint64_t identity = 15;  // The state, and two bits for where in its 32 bytes the block starts.
constexpr unsigned family_shift = 4, claim_shift = 6;
constexpr std::uint64_t claim = std::uint64_t{3} << claim_shift, kept = 1U << 8, reported = 1U << 9;
constexpr unsigned size_shift = 10, stack_shift = 20, cohort_shift = 44;
constexpr std::size_t large = 1023;  // From here on the size is in the next word, where no other block can start.

/// The low bits of the word for a live block at `address`.
TENURE_DETAIL_INLINED std::uint64_t live_at(std::uintptr_t address) noexcept { return live | (address >> 1 & 12); }
TENURE_DETAIL_INLINED stack_id stack_in(std::uint64_t word) noexcept { return word >> stack_shift & 0xffffff; }
}  // namespace block_bits

/// The part of a block's word that says how it was acquired.
TENURE_DETAIL_INLINED std::uint64_t block_word(block_family family, stack_id stack, cohort_id cohort) noexcept {
  return std::uint64_t{static_cast<std::uint8_t>(family)} << block_bits::family_shift |
         std::uint64_t{stack} << block_bits::stack_shift | std::uint64_t{cohort} << block_bits::cohort_shift;
}

/// A block's word as it was read. False if there is no block.
struct heap_block {
  std::uint64_t* slot;
  std::uint64_t word;
  std::uintptr_t address;

  TENURE_DETAIL_INLINED explicit operator bool() const noexcept { return slot != nullptr; }
  TENURE_DETAIL_INLINED std::size_t size() const noexcept {
    const auto small = static_cast<std::size_t>(word >> block_bits::size_shift & block_bits::large);
    return small != block_bits::large ? small : static_cast<std::size_t>(load_relaxed(slot[1]) >> 2);
  }
  /// Pins it, since the caller may keep it for longer than the block lives.
  TENURE_DETAIL_INLINED stack_id stack(const stack_store& store) const noexcept {
    return store.pin(block_bits::stack_in(word));
  }
  TENURE_DETAIL_INLINED cohort_id cohort() const noexcept {
    return static_cast<cohort_id>(word >> block_bits::cohort_shift);
  }
  TENURE_DETAIL_INLINED block_family family() const noexcept {
    return static_cast<block_family>(word >> block_bits::family_shift & 3);
  }
  TENURE_DETAIL_INLINED block_claim claim() const noexcept {
    return static_cast<block_claim>(word >> block_bits::claim_shift & 3);
  }
  TENURE_DETAIL_INLINED bool has(std::uint64_t flags) const noexcept { return (word & flags) != 0; }

  /// An empty block has one byte. An empty array of objects is known by the address just past its count.
  TENURE_DETAIL_INLINED bool contains(std::uintptr_t inner) const noexcept {
    const std::size_t bytes = size(), offset = inner - address;
    return offset < bytes || offset == 0 ||
           (offset == bytes && family() == block_family::new_array && (bytes & (bytes - 1)) == 0 && bytes <= 16);
  }

  /// Replaces the bits of `mask`, unless the block has been freed meanwhile.
  void change(std::uint64_t mask, std::uint64_t bits) const noexcept {
    for (std::uint64_t seen = word; (seen & block_bits::identity) == block_bits::live_at(address);) {
      if (replace_if(*slot, seen, (seen & ~mask) | bits)) return;
      seen = load_relaxed(*slot);
    }
  }
  void set(block_claim by) const noexcept {
    change(block_bits::claim, std::uint64_t{static_cast<std::uint8_t>(by)} << block_bits::claim_shift);
  }
};

/// Blocks must start at least 32 bytes apart, or 16 after allow_close_blocks.
class heap_table {
 public:
  static constexpr unsigned granule_bits = 5, page_bits = 12, leaf_bits = 22, branch_bits = 34, address_bits = 49;
  static constexpr std::size_t granules = 1U << (leaf_bits - granule_bits), pages = 1U << (leaf_bits - page_bits);
  static constexpr std::size_t granules_in_page = granules / pages;

  struct leaf {
    std::uint8_t used[pages];  // Whether a block has ever started in the page.
    std::uint64_t words[granules + 1];
    std::uint8_t marks[granules];  // The scan's.
  };

  /// The leaves that one thread has used lately, which saves two steps to memory. Not for use with close blocks.
  class recent_leaves {
   public:
    /// Null if it has none yet.
    TENURE_DETAIL_INLINED leaf* at(const heap_table& heap, std::uintptr_t address) noexcept {
      entry& recent = entries_[(address >> leaf_bits) % (sizeof entries_ / sizeof *entries_)];
      if (TENURE_DETAIL_UNLIKELY(recent.number != address >> leaf_bits || recent.home == nullptr))
        recent = {address >> leaf_bits, heap.leaf_at(address)};
      return recent.home;
    }
    TENURE_DETAIL_INLINED static std::size_t granule_of(std::uintptr_t address) noexcept {
      return address >> granule_bits & (granules - 1);
    }

   private:
    struct entry {
      std::uintptr_t number;
      leaf* home;
    } entries_[32];
  };

  /// For an allocator that tenure cannot ask to leave gaps. Call it before the first insert.
  void allow_close_blocks() noexcept { stretch_ = 1; }

  TENURE_DETAIL_INLINED std::size_t granule_of(std::uintptr_t address) const noexcept {
    return place_of(address) >> granule_bits & (granules - 1);
  }

  TENURE_DETAIL_INLINED leaf* leaf_at(std::uintptr_t address) const noexcept {
    const twig* found = twig_at(place_of(address));
    return found != nullptr ? load_acquire(found->blocks) : nullptr;
  }

  /// `word` has all but the block's place and size. False if there is no memory.
  TENURE_DETAIL_INLINED bool insert(std::uintptr_t address, std::size_t size, std::uint64_t word,
                                    std::size_t already_covered = 0) noexcept {
    leaf* home = leaf_at(address);
    if (TENURE_DETAIL_UNLIKELY(home == nullptr) && (home = make_leaf(address)) == nullptr) return false;
    const std::size_t index = granule_of(address);
    if (TENURE_DETAIL_UNLIKELY(load_relaxed(home->used[index / granules_in_page]) == 0))
      start_page(*home, index / granules_in_page);
    if (TENURE_DETAIL_UNLIKELY(place_of(address ^ (address + size)) >> page_bits != 0) &&
        !cover(place_of(address), place_of(already_covered), place_of(size))) {
      return false;
    }
    if (size >= block_bits::large) {
      store_relaxed(home->words[index + 1], std::uint64_t{size} << 2 | block_bits::size_word);
      size = block_bits::large;
    }
    store_release(home->words[index],
                  word | block_bits::live_at(address) | std::uint64_t{size} << block_bits::size_shift);
    return true;
  }

  /// The word for `address`, whatever it holds.
  TENURE_DETAIL_INLINED heap_block word_at(std::uintptr_t address) const noexcept {
    leaf* home = leaf_at(address);
    if (home == nullptr) return {};
    std::uint64_t* slot = &home->words[granule_of(address)];
    return {slot, load_acquire(*slot), address};
  }

  /// The live block that starts at `address`.
  TENURE_DETAIL_INLINED heap_block find(std::uintptr_t address) const noexcept {
    const heap_block block = word_at(address);
    const bool starts = (block.word & block_bits::identity) == block_bits::live_at(address) && address % 8 == 0;
    return starts ? block : heap_block{};
  }

  /// False if no block reaches into the part of the address space where `address` is.
  TENURE_DETAIL_INLINED bool may_cover(std::uintptr_t address) const noexcept {
    const twig* found = twig_at(place_of(address));
    return found != nullptr && load_relaxed(found->covers) != nullptr;
  }

  /// False if no block has ever reached into the page at `address`.
  TENURE_DETAIL_INLINED bool has_had_block(std::uintptr_t address) const noexcept {
    if (stretch_ != 0) return true;
    const twig* found = twig_at(address);
    if (found == nullptr) return false;
    const leaf* home = load_acquire(found->blocks);
    const cover_list* back = load_acquire(found->covers);
    const std::size_t page = address >> page_bits & (pages - 1);
    return (back != nullptr && load_relaxed(back->granules[page]) != 0) ||
           (home != nullptr && load_relaxed(home->used[page]) != 0);
  }

  /// The live block that `address` points into.
  TENURE_DETAIL_OPTIMISED heap_block containing(std::uintptr_t address) const noexcept {
    const std::uintptr_t place = place_of(address);
    const twig* at = twig_at(place);
    if (at == nullptr) return {};
    // A block that crosses from the page before, or into the next, needs no search.
    const cover_list* const back = load_acquire(at->covers);
    for (std::uintptr_t page = place >> page_bits; back != nullptr; ++page) {
      const std::uint32_t distance = load_relaxed(back->granules[page % pages]);
      const std::uintptr_t start = (page << page_bits) - (std::uintptr_t{distance} << granule_bits);
      const heap_block block = distance != 0 ? live_in(word_at(start >> stretch_).slot, start) : heap_block{};
      if (block && block.contains(address)) return block;
      if (page != place >> page_bits || (page + 1) % pages == 0) break;
    }
    leaf* home = load_acquire(at->blocks);
    const std::size_t index = granule_of(address);
    if (home == nullptr || load_relaxed(home->used[index / granules_in_page]) == 0) return {};
    // A large block leaves many words empty, so this loop only looks for the next candidate.
    const std::uint64_t* const first = &home->words[index - index % granules_in_page];
    for (std::uint64_t* slot = &home->words[index];; --slot) {
      while (slot != first && (load_relaxed(*slot) & block_bits::state) != block_bits::live) --slot;
      const std::uintptr_t granule = static_cast<std::uintptr_t>(slot - first) << granule_bits;
      const heap_block block = live_in(slot, place >> page_bits << page_bits | granule);
      if (block && block.address <= address) return block.contains(address) ? block : heap_block{};
      if (slot == first) return {};
    }
  }

  /// The scan's mark for `address`. Null if a live block has that mark, or there is no memory.
  std::uint8_t* spare_mark(std::uintptr_t address) noexcept {
    leaf* home = make_leaf(address);
    const std::size_t index = granule_of(address);
    if (home == nullptr || live_in(&home->words[index], 0)) return nullptr;
    store_relaxed(home->used[index / granules_in_page], 1);
    return &home->marks[index];
  }

  /// The nearest live block that starts before `address`, by no more than `farthest`.
  heap_block last_before(std::uintptr_t address, std::uintptr_t farthest) const noexcept {
    for (std::uintptr_t at = (address - 1) & ~std::uintptr_t{7}; address - at <= farthest; at -= 8) {
      const leaf* home = leaf_at(at);
      if (home == nullptr || load_relaxed(home->used[granule_of(at) / granules_in_page]) == 0) {
        at = place_of(at) >> page_bits << page_bits >> stretch_;
      } else if (const heap_block block = find(at)) {
        return block;
      }
    }
    return {};
  }

  /// No block lies below this.
  std::uintptr_t lowest() const noexcept {
    return static_cast<std::uintptr_t>(std::uint64_t{load_relaxed(lowest_inverted_) ^ (branches - 1)} << branch_bits) >>
           stretch_;
  }

  /// Calls `visit(leaf, place)` for each leaf, in order.
  template <class Visit>
  void for_each_leaf(Visit&& visit) const {
    for (std::uint64_t top = load_relaxed(lowest_inverted_) ^ (branches - 1); top <= load_relaxed(highest_); ++top) {
      const branch* limb = load_acquire(branches_[top]);
      for (std::uint64_t low = 0; limb != nullptr && low < twigs; ++low) {
        leaf* home = load_acquire(limb->at[low].blocks);
        if (home != nullptr) visit(*home, static_cast<std::uintptr_t>(top << branch_bits | low << leaf_bits));
      }
    }
  }

  /// Calls `visit(block, mark)` for each live block, in order of address.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for_each_leaf([&](leaf& home, std::uintptr_t base) {
      for (std::size_t page = 0; page < pages; ++page) {
        if (load_relaxed(home.used[page]) == 0) continue;
        for (std::size_t index = page * granules_in_page; index < (page + 1) * granules_in_page; ++index) {
          // Most words are empty, and an unoptimised build is slow to make a block of each.
          if ((load_relaxed(home.words[index]) & block_bits::state) != block_bits::live) continue;
          const heap_block block = live_in(&home.words[index], base + (index << granule_bits));
          if (block) visit(block, home.marks[index]);
        }
      }
    });
  }

 private:
  static constexpr std::size_t twigs = 1U << (branch_bits - leaf_bits), branches = 1U << (address_bits - branch_bits);

  /// For each page, how far back the block starts that last reached into it. Never cleared, so it must be checked.
  struct cover_list {
    std::uint32_t granules[pages];
  };
  struct twig {
    leaf* blocks;
    cover_list* covers;
  };
  struct branch {
    twig at[twigs];
  };

  /// Granules, pages and leaves divide up places, which are addresses unless blocks may be close.
  TENURE_DETAIL_INLINED std::uintptr_t place_of(std::uintptr_t address) const noexcept { return address << stretch_; }

  TENURE_DETAIL_INLINED heap_block live_in(std::uint64_t* slot, std::uintptr_t granule) const noexcept {
    const std::uint64_t word = slot != nullptr ? load_acquire(*slot) : 0;
    if ((word & block_bits::state) != block_bits::live) return {};
    return {slot, word, granule >> stretch_ | static_cast<std::uintptr_t>((word & 12) << 1)};
  }

  TENURE_DETAIL_INLINED twig* twig_at(std::uint64_t address) const noexcept {
    branch* limb = address >> address_bits == 0 ? load_acquire(branches_[address >> branch_bits]) : nullptr;
    return limb != nullptr ? &limb->at[address >> leaf_bits & (twigs - 1)] : nullptr;
  }

  twig* make_twig(std::uint64_t address) noexcept {
    if (address >> address_bits != 0) return nullptr;
    const auto top = static_cast<std::size_t>(address >> branch_bits);
    raise_to(highest_, top);
    raise_to(lowest_inverted_, top ^ (branches - 1));
    return map_once(branches_[top]) != nullptr ? twig_at(address) : nullptr;
  }

  /// Where the heap is growing densely, one call for the next stretch of the table is cheaper than its page faults.
  __attribute__((noinline)) static void start_page(leaf& home, std::size_t page) noexcept {
    constexpr std::size_t batch = 64;
    store_relaxed(home.used[page], 1);
    if (page % batch != 0 || page == 0 || load_relaxed(home.used[page - 1]) == 0) return;
    fill_pages(&home.words[page * granules_in_page], batch * granules_in_page * sizeof *home.words);
  }

  __attribute__((noinline)) leaf* make_leaf(std::uintptr_t address) noexcept {
    twig* at = make_twig(place_of(address));
    return at != nullptr ? map_once(at->blocks) : nullptr;
  }

  __attribute__((noinline)) bool cover(std::uintptr_t address, std::size_t done, std::size_t size) noexcept {
    const std::uintptr_t last = (address + size) >> page_bits;
    for (std::uintptr_t page = ((address + done) >> page_bits) + 1; page <= last;) {
      twig* at = make_twig(page << page_bits);
      cover_list* back = at != nullptr ? map_once(at->covers) : nullptr;
      if (back == nullptr) return false;
      do {
        const std::uintptr_t distance = page * granules_in_page - (address >> granule_bits);
        store_relaxed(back->granules[page % pages], static_cast<std::uint32_t>(distance));
      } while (++page <= last && page % pages != 0);
    }
    return true;
  }

  unsigned stretch_;
  std::size_t highest_, lowest_inverted_;  // The branches in use.
  branch* branches_[branches];
};

TENURE_DETAIL_CLOSE
