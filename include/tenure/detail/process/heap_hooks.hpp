// malloc, calloc and the ways to free.
#pragma once

#include <tenure/detail/process/heap_shortcuts.hpp>

TENURE_DETAIL_OPEN(detail)

namespace sanitizer {
// These are reached by a jump, so that LeakSanitizer sees the true caller: it spares what the loader allocates.
TENURE_DETAIL_IF_LINKED(void*, allocate, "__interceptor_malloc", std::size_t);
TENURE_DETAIL_IF_LINKED(void*, allocate_zeroed, "__interceptor_calloc", std::size_t, std::size_t);
}  // namespace sanitizer

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_DEFINE_HOOK(void*, malloc, std::size_t size) {
  static hooked_call call{"malloc"};
  if (TENURE_DETAIL_UNLIKELY(hooked_thread == nullptr) && sanitizer::allocate != nullptr)
    return sanitizer::allocate(size);
  return allocate_quickly(call, TENURE_DETAIL_CALLER_REGISTERS, size, block_family::malloc);
}

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_DEFINE_HOOK(void, free, void* block) {
  static hooked_call call{"free"};
  if (!free_quickly(block, block_family::malloc)) free_block(call, TENURE_DETAIL_CALLER(), block, block_family::malloc);
}

// C23's, which an allocator may have before the C library does.
TENURE_DETAIL_DEFINE_HOOK(void, free_sized, void* block, std::size_t) {
  static hooked_call call{"free_sized"};
  free_block(call, TENURE_DETAIL_CALLER(), block, block_family::malloc);
}

TENURE_DETAIL_DEFINE_HOOK(void, free_aligned_sized, void* block, std::size_t, std::size_t) {
  static hooked_call call{"free_aligned_sized"};
  free_block(call, TENURE_DETAIL_CALLER(), block, block_family::malloc);
}

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_DEFINE_HOOK(void*, calloc, std::size_t count, std::size_t each) {
  static hooked_call call{"calloc"};
  if (sanitizer::allocate_zeroed != nullptr) return sanitizer::allocate_zeroed(count, each);
  std::size_t size;
  if (__builtin_mul_overflow(count, each, &size)) return refuse(ENOMEM, nullptr);
  // Such a block is cleared anyway.
  if (has_shortcuts && hooked_thread != nullptr && size <= small_block)
    return allocate_quickly(call, TENURE_DETAIL_CALLER_REGISTERS, size, block_family::malloc);
  return allocate_with(call, TENURE_DETAIL_CALLER(), size, block_family::malloc, true, [](std::size_t bytes) {
    return real_heap.calloc != nullptr ? real_heap.calloc(bytes, 1) : early_blocks.allocate(bytes);
  });
}

/// From now on the program may use all that the allocator has given it.
inline heap_block allow_slack(const section& inside, const void* pointer) noexcept {
  const heap_block block = inside.state().heap.find(address_of(pointer));
  if (block && block.family() == block_family::malloc) block.change(0, std::uint64_t{3} << block_bits::family_shift);
  return block;
}

TENURE_DETAIL_DEFINE_HOOK(std::size_t, malloc_usable_size, void* pointer) {
  thread_state* const own = heap_thread();
  const std::size_t usable = real_heap.usable_size(pointer);
  if (own == nullptr) return usable;
  const section inside(*own);
  const heap_block block = allow_slack(inside, pointer);
  // What the block would have, had tenure not asked for more.
  void* unpadded = block && usable == real_heap.least_size ? real_heap.malloc(block.size()) : nullptr;
  if (unpadded == nullptr) return usable;
  const std::size_t without = real_heap.usable_size(unpadded);
  real_heap.free(unpadded);
  return without;
}

TENURE_DETAIL_CLOSE
