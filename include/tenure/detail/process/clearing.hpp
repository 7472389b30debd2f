// Recycled memory holds old pointers, which would hide leaks. So a new block is cleared, but without making a page
// resident that the program has not touched.
#pragma once

#include <tenure/detail/process/bad_free.hpp>

TENURE_DETAIL_OPEN(detail)

/// A block up to this size has no page that the allocator's own notes have not touched, or soon will, unless it
/// starts one.
constexpr std::size_t small_block = smallest_page;

/// Whether glibc has mapped pages for this block alone, which come zeroed.
inline bool has_own_pages(const void* block) noexcept {
  constexpr std::uintptr_t is_mapped = 2;
  return knows_heap_layout() && (stack_word(address_of(block) - 8) & is_mapped) != 0;
}

/// Reading an untouched page takes no memory. `size` is at least 128.
TENURE_DETAIL_INLINED bool is_zero(std::uintptr_t begin, std::size_t size) noexcept {
  struct __attribute__((packed, may_alias)) chunk {
    std::uint64_t __attribute__((vector_size(32))) a, b, c, d;
  };
  const chunk* const last = pointer_to<const chunk>(begin + size - sizeof(chunk));
  auto seen = (last->a | last->b) | (last->c | last->d);
  if ((seen[0] | seen[1] | seen[2] | seen[3]) != 0) return false;
  for (const chunk* at = pointer_to<const chunk>(begin); at < last; ++at) seen |= (at->a | at->b) | (at->c | at->d);
  return (seen[0] | seen[1] | seen[2] | seen[3]) == 0;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) TENURE_DETAIL_OPTIMISED inline bool is_zero_by_avx2(std::uintptr_t begin,
                                                                                    std::size_t size) noexcept {
  return is_zero(begin, size);
}
#endif

TENURE_DETAIL_INLINED bool needs_clearing(std::uintptr_t begin, std::size_t size) noexcept {
  if (size < 128) {
    unsigned char seen = 0;
    for (std::size_t i = 0; i < size; ++i) seen |= pointer_to<const unsigned char>(begin)[i];
    return seen != 0;
  }
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return !is_zero_by_avx2(begin, size);
#endif
  return !is_zero(begin, size);
}

/// Tells which pages have never been touched, and asks the kernel about many at once.
class untouched_pages {
 public:
  /// For rising addresses below `end`.
  bool include(std::uintptr_t at, std::uintptr_t end) noexcept {
    if (at >= known_.end) {
      page_ = getauxval(AT_PAGESZ);
      known_.begin = at & ~(page_ - 1);
      known_.end = std::min(end, known_.begin + sizeof resident_ * page_);
      if (system_call(SYS_mincore, known_.begin, known_.end - known_.begin, +resident_) != 0)
        std::memset(resident_, 1, sizeof resident_);
    }
    return (resident_[(at - known_.begin) / page_] & 1) == 0;
  }

 private:
  address_range known_{};
  std::uintptr_t page_ = 0;
  unsigned char resident_[128] = {};
};

/// Call it before the block is in `heap`, which knows where no block has ever been.
__attribute__((noinline)) TENURE_DETAIL_OPTIMISED inline void clear_pages(const heap_table& heap,
                                                                          address_range range) noexcept {
  // An allocator keeps no block of this size for reuse, so asking the kernel costs little more.
  constexpr std::uintptr_t huge = 32 << 20, step = 65536;  // A multiple of every page size.
  const std::uintptr_t first = (range.begin + step - 1) & ~(step - 1), last = range.end & ~(step - 1);
  const bool is_dropped =
      range.end - range.begin >= huge && system_call(SYS_madvise, first, last - first, MADV_DONTNEED) == 0;
  // Reading a fresh page costs a fault. One that has had no block is likely to be so, unless it follows one that has.
  untouched_pages untouched;
  bool was_used = true;
  for (std::uintptr_t at = range.begin, next; at < range.end; at = next) {
    if (is_dropped && at == first) at = last;
    next = (at | (smallest_page - 1)) + 1;
    const std::size_t size = (next < range.end ? next : range.end) - at;
    const bool follows_used = was_used;
    was_used = heap.has_had_block(at);
    if (!was_used && !follows_used && untouched.include(at, range.end)) continue;
    if (needs_clearing(at, size)) std::memset(pointer_to(at), 0, size);
  }
}

/// Clears from `kept` bytes up to `size`.
TENURE_DETAIL_INLINED void clear_block(const heap_table& heap, void* block, std::size_t size,
                                       std::size_t kept) noexcept {
  if (TENURE_DETAIL_LIKELY(size <= small_block && address_of(block) % smallest_page != 0)) {
    std::memset(static_cast<char*>(block) + kept, 0, size - kept);
  } else {
    clear_pages(heap, {address_of(block) + kept, address_of(block) + size});
  }
}

TENURE_DETAIL_INLINED void clear_new_block(const heap_table& heap, void* block, std::size_t size) noexcept {
  if (size <= small_block || !has_own_pages(block)) clear_block(heap, block, size, 0);
}

TENURE_DETAIL_CLOSE
