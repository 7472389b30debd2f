// realloc and the aligned allocators. These also stand in front of a sanitizer that does not report them.
#pragma once

#include <tenure/detail/process/heap_events.hpp>

TENURE_DETAIL_OPEN(detail)

namespace sanitizer {
TENURE_DETAIL_INTERCEPTOR(void*, resize, "realloc", void*, std::size_t)
}  // namespace sanitizer

TENURE_DETAIL_DEFINE_HOOK(void*, realloc, void* block, std::size_t size) {
  static hooked_call call{"realloc"};
  if (sanitizer_is_starting() && sanitizer::resize() != nullptr) return sanitizer::resize()(block, size);
  return resize_block(call, TENURE_DETAIL_CALLER(), block, size);
}

TENURE_DETAIL_DEFINE_HOOK(void*, reallocarray, void* block, std::size_t count, std::size_t each) {
  static hooked_call call{"reallocarray"};
  std::size_t size;
  if (__builtin_mul_overflow(count, each, &size)) return refuse(ENOMEM, nullptr);
  return resize_block(call, TENURE_DETAIL_CALLER(), block, size);
}

inline void* allocate_aligned(hooked_call& call, const origin& from, std::size_t alignment, std::size_t size) noexcept {
  const auto real = reinterpret_cast<void* (*)(std::size_t, std::size_t)>(call.find());
  return allocate_with(call, from, size, block_family::malloc, false,
                       [&](std::size_t bytes) { return real(alignment, bytes); });
}

TENURE_DETAIL_DEFINE_HOOK(void*, memalign, std::size_t alignment, std::size_t size) {
  TENURE_DETAIL_FORWARDED static hooked_call call{"memalign"};
  return allocate_aligned(call, TENURE_DETAIL_CALLER(), alignment, size);
}

TENURE_DETAIL_DEFINE_HOOK(void*, aligned_alloc, std::size_t alignment, std::size_t size) {
  TENURE_DETAIL_FORWARDED static hooked_call call{"aligned_alloc"};
  return allocate_aligned(call, TENURE_DETAIL_CALLER(), alignment, size);
}

/// Leaves `error` as ENOMEM if fail_each refused the call.
inline void* posix_aligned(hooked_call& call, const origin& from, std::size_t alignment, std::size_t size,
                           block_family family, int& error) noexcept {
  error = ENOMEM;
  return allocate_with(call, from, size, family, false, [&](std::size_t bytes) {
    void* block = nullptr;
    error = real_heap.posix_memalign(&block, alignment, bytes);
    return block;
  });
}

TENURE_DETAIL_DEFINE_HOOK(int, posix_memalign, void** result, std::size_t alignment, std::size_t size) {
  static hooked_call call{"posix_memalign"};
  int error;
  void* block = posix_aligned(call, TENURE_DETAIL_CALLER(), alignment, size, block_family::malloc, error);
  if (error == 0) *result = block;
  return error;
}

// These two go through posix_memalign because jemalloc has no pvalloc, and glibc's block would then reach its free.
TENURE_DETAIL_DEFINE_HOOK(void*, valloc, std::size_t size) {
  static hooked_call call{"valloc"};
  int error;
  return posix_aligned(call, TENURE_DETAIL_CALLER(), getauxval(AT_PAGESZ), size, block_family::malloc, error);
}

TENURE_DETAIL_DEFINE_HOOK(void*, pvalloc, std::size_t size) {
  static hooked_call call{"pvalloc"};
  const std::size_t page = getauxval(AT_PAGESZ);
  if (__builtin_add_overflow(size, page - 1, &size)) return refuse(ENOMEM, nullptr);
  int error;
  return posix_aligned(call, TENURE_DETAIL_CALLER(), page, size & ~(page - 1), block_family::malloc, error);
}

TENURE_DETAIL_CLOSE
