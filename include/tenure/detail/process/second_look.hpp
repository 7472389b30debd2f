// Once a scan has suspects, looks for the pointers that it is too hasty to see. What they lead to is possibly lost.
#pragma once

#include <tenure/detail/process/heap_events.hpp>
#include <tenure/detail/process/marker.hpp>

TENURE_DETAIL_OPEN(detail)

/// Whether a plugin calls glibc's allocator past the hooks, as one that was opened with RTLD_DEEPBIND does.
inline bool has_deeply_bound_plugin(check_context& context) noexcept {
  if (!knows_heap_layout()) return false;
  bool found = false;
  for (const static_area& area : context.areas) {
    if (area.per_thread || context.state.stacks.modules().is_permanent(area.range.begin)) continue;
    const address_range initialised{area.range.begin, area.range.begin + area.file_bytes};
    context.reader.for_each_run(initialised, [&](std::uintptr_t, const std::uintptr_t* words, std::size_t count) {
      for (const std::uintptr_t call : {address_of(real_heap.malloc), address_of(real_heap.calloc),
                                        address_of(real_heap.realloc), address_of(real_heap.free)}) {
        for (std::size_t i = 0; i < count; ++i) found = found || words[i] == call;
      }
    });
  }
  return found;
}

/// The blocks of such a plugin, of which the registry hears nothing.
class unseen_heap {
 public:
  explicit unseen_heap(check_context& context) noexcept : context_(context) {}

  /// It calls the allocator, so no thread may be stopped.
  void find() noexcept {
    exists_ = has_deeply_bound_plugin(context_);
    if (!exists_) return;
    trim_glibc_heap(SIZE_MAX / 2);  // Empties the lists in which a free chunk looks in use.
    cache_key_ = glibc_cache_key();
  }

  bool exists() const noexcept { return exists_; }

  /// Empty unless glibc has a block in use at `address`.
  address_range block_at(std::uintptr_t address) const noexcept {
    const address_range found = guess_heap_block(context_.reader, address, std::size_t{1} << 40);
    const bool is_cached = found.end != 0 && cache_key_ != 0 && context_.reader.word_at(address + 8) == cache_key_;
    return found.end == 0 || is_cached || was_merged_away(context_.state.heap, address) ? address_range{} : found;
  }

 private:
  check_context& context_;
  bool exists_ = false;
  std::uintptr_t cache_key_ = 0;
};

class second_look {
 public:
  /// `marks` has finished.
  second_look(check_context& context, marker& marks, const unseen_heap& unseen) noexcept
      : context_(context), state_(context.state), marks_(marks), unseen_(unseen) {}

  /// False if memory ran out.
  bool run() noexcept {
    state_.heap.for_each([&](const heap_block& block, std::uint8_t mark) {
      if (marks_.reach_of(mark) != reach::none) return;
      add_suspect({block.address, block.address + block.size() + 1});
    });
    for (const mapping& each : state_.mappings) {
      if (marks_.reach_of(each) == reach::none) add_suspect(each.range);
    }
    for (const memory_region& region : context_.reader.map().regions()) {
      if (contains(region.line, " /SYSV")) marks_.add_root(region.range);
    }
    state_.heap.for_each([&](const heap_block& block, std::uint8_t mark) {
      if (marks_.reach_of(mark) != reach::none && block.cohort() != own_cohort) look_at(block.address);
    });
    for (const mapping& each : state_.mappings) {
      if (marks_.reach_of(each) != reach::none) look_at(each.range.begin);
    }
    for (std::size_t roots_done = 0;;) {
      if (const std::uintptr_t address = marks_.follow_doubt()) {
        look_at(address);
      } else if (!unseen_blocks_.empty()) {
        marks_.add_root(unseen_blocks_.pop_back());
      } else if (roots_done < marks_.roots().size()) {
        read(marks_.roots()[roots_done++]);
      } else {
        return !unseen_blocks_.failed();
      }
    }
  }

 private:
  static constexpr std::uint64_t each_byte = 0x0101010101010101;

  void add_suspect(address_range range) noexcept {
    if (suspects_.end == 0) top_bytes_[0] = top_bytes_[1] = (range.begin >> 40) * each_byte;
    suspects_ = {suspects_.end == 0 ? range.begin : std::min(suspects_.begin, range.begin),
                 std::max(suspects_.end, range.end)};
    for (const std::uint64_t top : {(range.begin >> 40) * each_byte, (range.end >> 40) * each_byte}) {
      if (top == top_bytes_[0] || top == top_bytes_[1]) continue;
      has_other_tops_ = has_other_tops_ || top_bytes_[0] != top_bytes_[1];
      top_bytes_[1] = top;
    }
  }

  /// The addresses of the suspects nearly always begin with one of two bytes, and most words have neither.
  TENURE_DETAIL_INLINED bool may_straddle(std::uintptr_t before, std::uintptr_t word) const noexcept {
    const std::uint64_t tops = before >> 48 | word << 16, one = tops ^ top_bytes_[0], other = tops ^ top_bytes_[1];
    const std::uint64_t zero_bytes = ((one - each_byte) & ~one) | ((other - each_byte) & ~other);
    return (zero_bytes & 0x0080808080808080) != 0 || has_other_tops_;
  }

  void look_at(std::uintptr_t address) noexcept {
    if (const heap_block block = state_.heap.find(address)) {
      if (!is_plain(block.address, block.size())) return read({address, address + block.size()});
      return search(address, pointer_to<const std::uintptr_t>(address), block.size(), 0);
    }
    const mapping* found = state_.mappings.containing(address);
    if (found != nullptr && found->scanned) read(found->range);
  }

  void read(address_range range) noexcept {
    if (runtime.libc.contains(range.begin)) return;
    std::uintptr_t next = 0, last = 0;
    context_.reader.for_each_run({range.begin, (range.end + 7) & ~std::uintptr_t{7}},
                                 [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
                                   if (count == 0) return;
                                   search(at, words, std::min(count * 8, range.end - at), at == next ? last : 0);
                                   next = at + count * 8;
                                   last = words[count - 1];
                                 });
  }

  /// In low memory only a pointer to the start counts, or numbers would keep blocks.
  __attribute__((noinline)) void add_unaligned(std::uintptr_t value, std::uintptr_t source) noexcept {
    if (value >> 32 != 0 || state_.heap.find(value)) marks_.add_word(value, source);
  }

  /// `before` is the word that comes before these.
  TENURE_DETAIL_OPTIMISED void search(std::uintptr_t source, const std::uintptr_t* words, std::size_t bytes,
                                      std::uintptr_t before) noexcept {
    const std::uintptr_t first = suspects_.begin, span = suspects_.end - first;
    for (std::size_t at = 0; at < bytes; at += 8) {
      const std::uintptr_t word = stack_word(address_of(words) + at);
      for (std::size_t taken = may_straddle(before, word) ? 1 : 8; taken < 8; ++taken) {
        const std::uintptr_t value = before >> 8 * taken | word << (64 - 8 * taken);
        if (TENURE_DETAIL_UNLIKELY(value - first < span) && at + taken <= bytes) add_unaligned(value, source + at);
      }
      if (TENURE_DETAIL_UNLIKELY(unseen_.exists()) && at + 8 <= bytes) follow_unseen(word);
      before = word;
    }
  }

  __attribute__((noinline)) void follow_unseen(std::uintptr_t word) noexcept {
    if (word % 16 != 0 || word < smallest_page || state_.heap.containing(word) ||
        state_.mappings.containing(word) != nullptr)
      return;
    const memory_region* region = context_.reader.map().find(word);
    if (region == nullptr || !region->anonymous || !region->writable || contains(region->line, "[stack")) return;
    if (!marks_.mark_unseen(word)) return;
    if (const address_range block = unseen_.block_at(word); block.end != 0) unseen_blocks_.push_back(block);
  }

  check_context& context_;
  registry& state_;
  marker& marks_;
  const unseen_heap& unseen_;
  address_range suspects_{};
  std::uint64_t top_bytes_[2] = {};  // In each byte.
  bool has_other_tops_ = false;
  page_vector<address_range> unseen_blocks_;
};

TENURE_DETAIL_CLOSE
