// The pointers that keep nothing alive.
#pragma once

#include <tenure/detail/check/check_context.hpp>
#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

class weak_pointers {
 public:
  /// The words in a failing wrapper, so that what only it points at is lost with it. Sorted by their start.
  page_vector<address_range> barriers;

  explicit weak_pointers(registry& state) noexcept : state_(state) {}

  TENURE_DETAIL_INLINED bool may_apply(const heap_block& block) const noexcept {
    return !barriers.empty() || block.claim() == block_claim::wrapped;
  }

  bool behind_barrier(std::uintptr_t source) const noexcept {
    const address_range* after =
        std::upper_bound(barriers.begin(), barriers.end(), source,
                         [](std::uintptr_t at, const address_range& range) { return at < range.begin; });
    return after != barriers.begin() && after[-1].contains(source);
  }

  /// glibc links all streams together, so a FILE counts as lost if only libc or another FILE points at it.
  bool in_list_of_streams(const heap_block& block, std::uintptr_t source) const noexcept {
    if (stream_record(block) == nullptr) return false;
    if (source == address_of(&stdin) || source == address_of(&stdout) || source == address_of(&stderr)) return false;
    if (runtime.libc.contains(source)) return true;
    const heap_block holder = state_.heap.containing(source);
    return holder && stream_record(holder) != nullptr;
  }

  /// glibc points at chunk headers: the next one overlaps the last word of a block, and an old one may be anywhere in
  /// it.
  static bool is_chunk_header(std::uintptr_t word, std::uintptr_t source) noexcept {
    return runtime.libc.contains(source) && word % 16 == 0;
  }

  /// An old pointer whose lower half has become a small `int` or a short text leads into whatever block lies across a
  /// multiple of 4 GiB. But one may have been aligned on purpose: to a huge page, or in a block with room, to 4 GiB.
  static bool is_half_overwritten(std::uintptr_t word, const heap_block& block) noexcept {
    const auto lower = static_cast<std::uint32_t>(word);
    std::uint32_t rest = lower;
    while (lower >> 24 == 0 && rest % 256 > ' ' && rest % 256 <= '~') rest /= 256;
    return (lower < smallest_page || rest == 0) && word - block.address > 2U << 20 &&
           (lower != 0 || block.size() >> 32 == 0);
  }

  record* stream_record(const heap_block& block) const noexcept {
    if (block.claim() != block_claim::wrapped) return nullptr;
    record** link = state_.records.shard(block.address).find(block.address, [&](const record& each) {
      return (each.type == file_type || each.type == dir_type) && each.value.get() == block.address;
    });
    return link != nullptr ? *link : nullptr;
  }

 private:
  registry& state_;
};

TENURE_DETAIL_CLOSE
