// Follows pointers from the roots, and marks the blocks and mappings that it reaches. Allocates nothing and takes no
// lock, so other threads may be stopped anywhere outside the registry.
#pragma once

#include <tenure/detail/process/settled_pages.hpp>
#include <tenure/detail/process/weak_pointers.hpp>

TENURE_DETAIL_OPEN(detail)

enum class reach : std::uint8_t { none, possible, certain };

/// Programs keep tags in the top 16 bits of a pointer.
TENURE_DETAIL_INLINED std::uintptr_t untagged(std::uintptr_t word) noexcept { return word << 16 >> 16; }

/// Whether a block can be read as it is. Only one that may have a page to itself can have been protected.
TENURE_DETAIL_INLINED bool is_plain(std::uintptr_t address, std::size_t size) noexcept {
  return size < smallest_page && address % smallest_page != 0;
}

/// Calls `visit(address, words, count)` for the contents of a block.
template <class Visit>
TENURE_DETAIL_INLINED void read_block(memory_reader& reader, const heap_block& block, Visit&& visit) noexcept {
  const std::size_t size = TENURE_DETAIL_UNLIKELY(block.family() == block_family::malloc_with_slack)
                               ? real_heap.usable_size(pointer_to(block.address))
                               : block.size();
  if (TENURE_DETAIL_LIKELY(is_plain(block.address, size))) {
    visit(block.address, pointer_to<const std::uintptr_t>(block.address), size / sizeof(std::uintptr_t));
  } else {
    reader.for_each_run({block.address, block.address + size}, visit);
  }
}

/// Where the pointer was that first led to a block or mapping.
struct traced_pointer {
  std::uintptr_t target, source;
};

class pointer_trace : public page_vector<traced_pointer> {
 public:
  void sort() noexcept { std::sort(begin(), end(), comes_before); }

  /// After sort. Null if nothing led to the block or mapping that starts at `target`.
  const traced_pointer* find(std::uintptr_t target) const noexcept {
    const traced_pointer* found = std::lower_bound(begin(), end(), traced_pointer{target, 0}, comes_before);
    return found != end() && found->target == target ? found : nullptr;
  }

  /// After sort. The start of the last block or mapping at or before `address`, or 0.
  std::uintptr_t before(std::uintptr_t address) const noexcept {
    const traced_pointer* after = std::upper_bound(begin(), end(), traced_pointer{address, 0}, comes_before);
    return after != begin() ? after[-1].target : 0;
  }

 private:
  static constexpr auto comes_before = [](const traced_pointer& a, const traced_pointer& b) {
    return a.target < b.target;
  };
};

class marker {
 public:
  marker(check_context& context, const weak_pointers& weak, pointer_trace* trace = nullptr) noexcept
      : context_(context),
        state_(context.state),
        weak_(weak),
        trace_(trace),
        base_(fresh_marks(context.state)),
        scoped_(context.scope.first_epoch > context.state.first_epoch) {
    mapping_marks_.resize(static_cast<std::size_t>(state_.mappings.end() - state_.mappings.begin()));
    for (const mapping& each : state_.mappings) wanted_ += context.covers(each.entry.cohort()) ? 1 : 0;
    wanted_ += context.left.count[block_tally];
    if (trace != nullptr) wanted_ = INT64_MAX;
    if (state_.mappings.begin() != state_.mappings.end())
      lowest_ = std::min(lowest_, state_.mappings.begin()->range.begin);
    lowest_ = std::max(lowest_, smallest_page);
  }

  /// Whether all that the check is about has been reached, so that the scan can stop.
  TENURE_DETAIL_INLINED bool satisfied() const noexcept { return wanted_ <= 0; }
  bool failed() const noexcept {
    return urgent_.failed() || later_.failed() || doubtful_.failed() || roots_.failed() || mapping_marks_.failed();
  }
  amount reachable() const noexcept { return reachable_; }

  TENURE_DETAIL_INLINED reach reach_of(std::uint8_t mark) const noexcept {
    return (mark & ~3U) == base_ ? static_cast<reach>(mark & 3) : reach::none;
  }
  reach reach_of(const mapping& each) const noexcept {
    return mapping_marks_.failed() ? reach::certain
                                   : mapping_marks_[static_cast<std::size_t>(&each - state_.mappings.begin())];
  }

  void add_root(address_range range) noexcept {
    if (satisfied()) return;
    roots_.push_back(range);
    context_.reader.for_each_run(
        range, [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) { scan(at, words, count); });
    drain(false);
  }

  /// `source` is where the word was, or 0.
  void add_word(std::uintptr_t word, std::uintptr_t source = 0) noexcept { scan(source, &word, 1); }

  /// When tracing, follows the roots so far to their end, so that a chain starts at one of them if it can.
  void prefer_roots_so_far() noexcept { drain(trace_ != nullptr); }

  /// Follows all that the roots lead to: start pointers first, and then the rest.
  void finish() noexcept {
    drain(true);
    if (satisfied()) return;
    state_.heap.for_each([&](const heap_block& block, std::uint8_t& mark) {
      if (block.has(block_bits::kept) && reach_of(mark) != reach::certain) mark_block(block, mark, 0, reach::certain);
    });
    for (const mapping& each : state_.mappings) {
      if (each.entry.has(raw_entry::kept)) add_word(each.range.begin);
    }
    drain(true);
    strength_ = reach::possible;
    while (follow_doubt() != 0) {
    }
  }

  /// After finish, what is added is only possibly reachable. This reads one such block or mapping, and returns its
  /// address, or 0 if none is left.
  std::uintptr_t follow_doubt() noexcept {
    if (doubtful_.empty() || satisfied()) return 0;
    const std::uintptr_t address = doubtful_.pop_back();
    const heap_table::leaf* home = state_.heap.leaf_at(address);
    const bool upgraded =
        state_.heap.find(address) && reach_of(home->marks[state_.heap.granule_of(address)]) == reach::certain;
    if (!upgraded) read(address);
    return address;
  }

  /// Marks a place where no known block starts. False if this scan has marked it before.
  bool mark_unseen(std::uintptr_t address) noexcept {
    std::uint8_t* mark = state_.heap.spare_mark(address);
    const auto visited = static_cast<std::uint8_t>(base_ | 3);
    return mark != nullptr && std::exchange(*mark, visited) != visited;
  }

  const page_vector<address_range>& roots() const noexcept { return roots_; }

 private:
  static constexpr std::size_t longest_header = 24;  // An old string's.

  /// Marks carry the number of their scan, so they need clearing only once in 63 scans.
  static std::uint8_t fresh_marks(registry& state) noexcept {
    if (++state.scan_number == 64) {
      state.scan_number = 1;
      state.heap.for_each_leaf([](heap_table::leaf& home, std::uintptr_t) {
        for (std::size_t page = 0; page < heap_table::pages; ++page) {
          if (home.used[page] != 0)
            std::memset(home.marks + page * heap_table::granules_in_page, 0, heap_table::granules_in_page);
        }
      });
    }
    return static_cast<std::uint8_t>(state.scan_number << 2);
  }

  /// A scoped check takes its own blocks first and the rest breadth first, to meet its survivors early.
  void drain(bool all) noexcept {
    while (!satisfied()) {
      if (!urgent_.empty()) {
        read(urgent_.pop_back());
      } else if (all && next_later_ < later_.size()) {
        constexpr std::size_t ahead = 8;
        if (next_later_ + ahead < later_.size()) prefetch(later_[next_later_ + ahead]);
        read(later_[next_later_++]);
      } else {
        return;
      }
    }
  }

  TENURE_DETAIL_INLINED void prefetch(std::uintptr_t address) const noexcept {
    __builtin_prefetch(pointer_to(address));
    if (const heap_table::leaf* home = state_.heap.leaf_at(address)) {
      __builtin_prefetch(&home->words[state_.heap.granule_of(address)]);
      __builtin_prefetch(&home->marks[state_.heap.granule_of(address)]);
    }
  }

  TENURE_DETAIL_INLINED void read(std::uintptr_t address) noexcept {
    const auto visit = [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
      scan(at, words, count);
    };
    if (const heap_block block = state_.heap.find(address)) return read_block(context_.reader, block, visit);
    const mapping* found = state_.mappings.containing(address);
    if (found != nullptr && found->scanned) context_.reader.for_each_run(found->range, visit);
  }

  TENURE_DETAIL_OPTIMISED void scan(std::uintptr_t source, const std::uintptr_t* words, std::size_t count) noexcept {
    constexpr std::size_t line = 8, ahead = 512;
    for (std::size_t i = line; i < count && i < ahead; i += line) __builtin_prefetch(words + i);
    const std::uintptr_t lowest = lowest_;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uintptr_t word = untagged(stack_word(address_of(words + i)));
      if (word >= lowest && !settled_.contains(word)) follow(source, words, i, count);
    }
  }

  TENURE_DETAIL_INLINED void follow(std::uintptr_t source, const std::uintptr_t* words, std::size_t i,
                                    std::size_t count) noexcept {
    const std::uintptr_t word = untagged(stack_word(address_of(words + i))), page = word & ~(smallest_page - 1);
    if (heap_table::leaf* home = state_.heap.leaf_at(word)) {
      const std::size_t index = state_.heap.granule_of(word);
      // The table is untouched where a large block lies, and reading it there would fault.
      const bool has_starts = home->used[index / heap_table::granules_in_page] != 0;
      const heap_block block{&home->words[index], has_starts ? load_relaxed(home->words[index]) : 0, word};
      if ((block.word & block_bits::identity) == block_bits::live_at(word) && word % 8 == 0) {
        if (home->marks[index] == (base_ | 2) || (scoped_ && ends_older_vector(block, words, i, count))) return;
        return hit(block, home->marks[index], source + i * sizeof *words, strength_);
      }
    } else if (!state_.heap.may_cover(word) && state_.mappings.containing(page) == nullptr) {
      return settled_.add(word, {page, page + smallest_page});
    }
    scan_inner(word, source + i * sizeof *words);
  }

  /// Where an allocator leaves no gaps, the end of a full vector is the address of the next block. Word `i` is taken
  /// for that if it stands among the three pointers of a vector from before the check.
  bool ends_older_vector(const heap_block& block, const std::uintptr_t* words, std::size_t i,
                         std::size_t count) const noexcept {
    if (!context_.covers(block.cohort())) return false;
    const auto at = [&](std::size_t index) { return index < count ? stack_word(address_of(words + index)) : 0; };
    const bool is_size = at(i + 1) == block.address;
    const std::uintptr_t begin = at(is_size ? i - 1 : i - 2);
    const heap_block before = state_.heap.find(begin);
    return before && begin + before.size() == block.address && !context_.covers(before.cohort()) &&
           (is_size || at(i - 1) - begin <= before.size());
  }

  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED void scan_inner(std::uintptr_t word,
                                                                    std::uintptr_t source) noexcept {
    if (const heap_block block = state_.heap.containing(word)) {
      std::uint8_t& mark = state_.heap.leaf_at(block.address)->marks[state_.heap.granule_of(block.address)];
      const std::uintptr_t end = block.address + block.size();
      if (reach_of(mark) >= strength_) return settled_.add(word, {block.address, end});
      if (reach_of(mark) == reach::possible && word - block.address > longest_header && !is_polymorphic(block))
        return settled_.add(word, {block.address + longest_header + 1, end});
      if (weak_pointers::is_chunk_header(word, source)) return;
      if (weak_pointers::is_half_overwritten(word, block)) return;
      return hit(block, mark, source, stands_for_start(block, word - block.address) ? strength_ : reach::possible);
    }
    const mapping* found = state_.mappings.containing(word);
    if (found == nullptr || reach_of(*found) >= strength_ || weak_.behind_barrier(source)) return;
    // The loader of glibc 2.31 goes on pointing at pages that it has unmapped.
    if (runtime.loader_data.contains(source)) return;
    if (trace_ != nullptr && reach_of(*found) == reach::none) trace_->push_back({found->range.begin, source});
    mapping_marks_[static_cast<std::size_t>(found - state_.mappings.begin())] = strength_;
    if (strength_ == reach::certain && context_.covers(found->entry.cohort())) --wanted_;
    (strength_ == reach::certain ? later_ : doubtful_).push_back(found->range.begin);
  }

  /// Interior pointers that are the normal way to hold a block: with a tag in the low bits, past a count or a length,
  /// past an old string's header, or to a second base class.
  bool stands_for_start(const heap_block& block, std::size_t offset) const noexcept {
    const std::size_t size = block.size();
    if (offset < 8 || (offset <= 16 && block.family() == block_family::new_array && offset % 8 == 0)) return true;
    if (offset % 8 != 0 || offset + 8 > size) return false;
    if (offset == 8 || offset == longest_header) {
      const std::uintptr_t first = word_in(block, 0);
      if (offset == 8 ? first != 0 && first < size && (size - 8) % first == 0
                      : word_in(block, 8) == size - 25 && first <= size - 25)
        return true;
    }
    const bool may_be_base = offset <= longest_header ? has_virtual_table(block) : is_polymorphic(block);
    return may_be_base && state_.stacks.modules().is_permanent(word_in(block, offset));
  }

  /// A large block from malloc is more likely an arena that starts with such an object.
  bool is_polymorphic(const heap_block& block) const noexcept {
    return (is_plain(block.address, block.size()) || block.family() == block_family::new_object) &&
           has_virtual_table(block);
  }

  bool has_virtual_table(const heap_block& block) const noexcept {
    const std::uintptr_t first = word_in(block, 0);
    return first >= smallest_page && first % 8 == 0 && state_.stacks.modules().is_permanent(first);
  }

  /// The page that has the allocator's header cannot have been protected.
  std::uintptr_t word_in(const heap_block& block, std::size_t offset) const noexcept {
    const bool is_safe =
        is_plain(block.address, block.size()) || (block.address - 1) % smallest_page + offset + 8 < smallest_page;
    return is_safe ? stack_word(block.address + offset) : context_.reader.word_at(block.address + offset);
  }

  /// glibc's main arena goes on pointing at the chunk that it last split off, where a block may start by now. That
  /// field is known by what follows it: the last bin, which is always empty, and the link to the next arena.
  bool is_last_remainder(std::uintptr_t source) const noexcept {
    constexpr std::uintptr_t in_arena = 104, last_bin = 2024, link = 2056, heap_alignment = 64 << 20, in_heap = 48;
    if (context_.reader.word_at(source + last_bin) != source + last_bin - 16) return false;
    const std::uintptr_t next = context_.reader.word_at(source + link);
    return next == source - in_arena || next % heap_alignment == in_heap;
  }

  TENURE_DETAIL_INLINED void hit(const heap_block& block, std::uint8_t& mark, std::uintptr_t source,
                                 reach strength) noexcept {
    if (reach_of(mark) >= strength) return;
    if (TENURE_DETAIL_UNLIKELY(runtime.libc.contains(source)) && is_last_remainder(source)) return;
    if (TENURE_DETAIL_UNLIKELY(weak_.may_apply(block)) &&
        (weak_.behind_barrier(source) || weak_.in_list_of_streams(block, source)))
      return;
    mark_block(block, mark, source, strength);
  }

  TENURE_DETAIL_INLINED void mark_block(const heap_block& block, std::uint8_t& mark, std::uintptr_t source,
                                        reach strength) noexcept {
    if (TENURE_DETAIL_UNLIKELY(trace_ != nullptr) && reach_of(mark) == reach::none)
      trace_->push_back({block.address, source});
    mark = static_cast<std::uint8_t>(base_ | static_cast<std::uint8_t>(strength));
    if (TENURE_DETAIL_UNLIKELY(strength != reach::certain))
      return static_cast<void>(doubtful_.push_back(block.address));
    const bool covered = context_.covers(block.cohort());
    if (covered) {
      --wanted_;
      ++reachable_.count;
      reachable_.bytes += block.size();
    }
    __builtin_prefetch(pointer_to(block.address));
    ((scoped_ && !covered) || trace_ != nullptr ? later_ : urgent_).push_back(block.address);
  }

  check_context& context_;
  registry& state_;
  const weak_pointers& weak_;
  pointer_trace* trace_;
  const std::uint8_t base_;
  const bool scoped_;
  std::uintptr_t lowest_ = state_.heap.lowest();  // Most numbers are too small to be pointers.
  reach strength_ = reach::certain;
  std::int64_t wanted_ = 0;
  amount reachable_;
  std::size_t next_later_ = 0;
  page_vector<std::uintptr_t> urgent_, later_, doubtful_;
  page_vector<address_range> roots_;
  page_vector<reach> mapping_marks_;
  settled_pages settled_{!scoped_ || trace_ != nullptr};
};

TENURE_DETAIL_CLOSE
