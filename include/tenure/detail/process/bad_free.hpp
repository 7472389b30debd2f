// Judges a call that frees what is not a live block, or frees one in the wrong way. The table alone proves nothing,
// since a block may have come or gone through a call that no hook sees.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

int trim_glibc_heap(std::size_t spared) __asm__("malloc_trim");

constexpr std::size_t any_size = ~std::size_t{0};

inline bool has_glibc_heap() noexcept { return runtime.allocator.end == 0; }

/// Whether tenure may rely on how glibc lays out its chunks and caches.
inline bool knows_heap_layout() noexcept { return has_glibc_heap() && !sanitizer::is_present(); }

/// glibc puts one value into the second word of each block in a thread's cache, and clears it on the way out.
inline std::uintptr_t glibc_cache_key() noexcept {
  void* volatile sample = real_heap.malloc(24);
  if (sample == nullptr) return 0;
  real_heap.free(sample);
  return stack_word(address_of(sample) + 8);
}

/// A small free chunk may wait in a list where it looks in use. If its first word could be that list's link, this has
/// glibc sort all such lists out.
inline void empty_fast_bins(const heap_block& last) noexcept {
  constexpr std::size_t largest = 160;
  const memory_reader reader;
  const auto is_link = [&](std::uintptr_t next) {
    return next == 0 || (next % 16 == 0 && reader.word_at(next + 8) >> 3 == reader.word_at(last.address - 8) >> 3);
  };
  const std::uintptr_t word = reader.word_at(last.address);
  const bool is_mangled = strverscmp(gnu_get_libc_version(), "2.32") >= 0;
  if (last.size() <= largest && is_link(is_mangled ? word ^ last.address >> 12 : word)) trim_glibc_heap(SIZE_MAX / 2);
}

/// glibc merges free chunks and leaves their headers behind. So this follows the true chain, from a block before it.
inline bool was_merged_away(const heap_table& heap, std::uintptr_t address) noexcept {
  constexpr std::uintptr_t farthest = std::uintptr_t{1} << 30, is_mapped = 2;
  const memory_reader reader;
  std::uintptr_t at = heap.last_before(address, farthest).address;
  if (at == 0) return false;
  while (at < address) {
    const std::uintptr_t header = reader.word_at(at - 8), size = header & ~std::uintptr_t{7};
    if (size < 32 || size % 16 != 0 || size >> 32 != 0 || (header & is_mapped) != 0) return false;
    at += size;
  }
  return at != address;
}

/// Every allocator soon hands out again what was freed of late, and only that.
inline bool is_handed_out_again(std::uintptr_t address, std::size_t size) noexcept {
  constexpr std::size_t most_bytes = std::size_t{16} << 20, most_tries = 256;
  size = std::max({size, real_heap.least_size, sizeof(void*)});
  void* taken = nullptr;
  for (std::size_t tries = 0; address_of(taken) != address && tries < most_tries && tries * size < most_bytes;
       ++tries) {
    void* next = real_heap.malloc(size);
    if (next == nullptr) break;
    *static_cast<void**>(next) = std::exchange(taken, next);
  }
  const bool found = address_of(taken) == address;
  while (taken != nullptr) real_heap.free(std::exchange(taken, *static_cast<void**>(taken)));
  return found;
}

/// Whether every call by which another allocator gives out blocks is known to reach a hook.
inline bool sees_every_allocation(const registry& state) noexcept {
  bool has_plugin = false;
  for_each_module([&](const dl_phdr_info& info) {
    return has_plugin = !state.stacks.modules().is_permanent(describe(info).range.begin);
  });
  return !has_plugin && !state.has_unseen_blocks;
}

/// Whether the allocator agrees that a block which tenure saw freed is still free.
inline bool is_still_free(const thread_state& own, const heap_block& last) noexcept {
  for (void* each = own.withheld; each != nullptr; each = *static_cast<void**>(each)) {
    if (address_of(each) == last.address) return true;
  }
  if (!is_readable(last.address)) return true;
  if (has_glibc_heap()) {
    if (const std::uintptr_t key = glibc_cache_key(); key != 0 && key == stack_word(last.address + 8)) return true;
    empty_fast_bins(last);
    if (guess_heap_block({}, last.address).end == 0) return true;
    // Another thread may change the chain under one walk.
    int merged = 0;
    while (merged < 2 && was_merged_away(own.home->heap, last.address)) ++merged;
    if (merged == 2) return true;
  }
  return is_handed_out_again(last.address, last.size()) || (!has_glibc_heap() && sees_every_allocation(*own.home));
}

/// `pointer` is no live block. True if it is certain that the allocator must not get it.
__attribute__((noinline)) inline bool refuses_bad_free(const section& inside, hooked_call& call, const origin& from,
                                                       std::uintptr_t pointer, misuse_to_report& mistake) noexcept {
  registry& state = inside.state();
  if (inside.nested() || state.has_gap(lost_blocks) || sanitizer::is_present()) return false;
  const errno_keeper keep_errno;
  const auto report = [&](const char* what, const heap_block& block) {
    mistake.entry = inside.log_misuse(what, block_type, block ? block.size() : 0, capture_call(inside, call, from),
                                      "allocated", block.stack(state.stacks));
    return true;
  };
  if (const heap_block around = state.heap.containing(pointer)) {
    if (state.has_unseen_blocks) return false;
    if (has_glibc_heap() && guess_heap_block({}, pointer).end != 0 &&
        guess_heap_block({}, around.address).end <= pointer)
      return false;
    return report("freed by a pointer into its middle", around) && (has_glibc_heap() || pointer % 8 != 0);
  }
  const heap_block last = state.heap.word_at(pointer);
  if ((last.word & block_bits::identity) == (block_bits::live_at(pointer) ^ block_bits::state) && pointer % 8 == 0) {
    return is_still_free(inside.thread(), last) && report("freed twice", last);
  }
  loaded_module module;
  const bool foreign =
      pointer % 8 != 0 || pointer < 65536 || inside.thread().stack.contains(pointer) || find_module(pointer, module);
  return foreign && report("freed, but was never allocated", {});
}

__attribute__((noinline)) inline misuse_log::entry* check_pairing(const section& inside, hooked_call& call,
                                                                  const origin& from, const heap_block& block,
                                                                  block_family family, std::size_t size) noexcept {
  const char* const makers[] = {"malloc", "new", "new[]", "malloc"};
  const char* const freers[] = {"free", "delete", "delete[]"};
  const bool same =
      block.family() == family || (block.family() == block_family::malloc_with_slack && family == block_family::malloc);
  if (operators_replaced || inside.nested() || block.cohort() == own_cohort || (same && size == any_size))
    return nullptr;
  bounded_text<96> what;
  if (same) {
    what.add({"deleted as "});
    what.add(size);
    what.add({" bytes, but has "});
    what.add(block.size());
  } else {
    what.add({"allocated with ", makers[static_cast<int>(block.family())], ", but released with ",
              freers[static_cast<int>(family)]});
  }
  return inside.log_misuse(what.data, block_type, block.size(), capture_call(inside, call, from), "allocated",
                           block.stack(inside.state().stacks));
}

TENURE_DETAIL_CLOSE
