// The malloc family and every form of new and delete.
#pragma once

#include <tenure/detail/process/heap_shortcuts.hpp>

TENURE_DETAIL_OPEN(detail)

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_DEFINE_HOOK(void*, malloc, std::size_t size) {
  static hooked_call call{"malloc"};
  return allocate_quickly(call, TENURE_DETAIL_CALLER_REGISTERS, size, block_family::malloc);
}

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_DEFINE_HOOK(void, free, void* block) {
  static hooked_call call{"free"};
  if (!free_quickly(block, block_family::malloc)) free_block(call, TENURE_DETAIL_CALLER(), block, block_family::malloc);
}

TENURE_DETAIL_DEFINE_HOOK(void*, calloc, std::size_t count, std::size_t each) {
  static hooked_call call{"calloc"};
  std::size_t size;
  if (__builtin_mul_overflow(count, each, &size)) return refuse(ENOMEM, nullptr);
  return allocate_with(call, TENURE_DETAIL_CALLER(), size, block_family::malloc, true, [](std::size_t bytes) {
    return real_heap.calloc != nullptr ? real_heap.calloc(bytes, 1) : early_blocks.allocate(bytes);
  });
}

TENURE_DETAIL_DEFINE_HOOK(void*, realloc, void* block, std::size_t size) {
  static hooked_call call{"realloc"};
  return resize_block(call, TENURE_DETAIL_CALLER(), block, size);
}

TENURE_DETAIL_DEFINE_HOOK(void*, reallocarray, void* block, std::size_t count, std::size_t each) {
  static hooked_call call{"reallocarray"};
  std::size_t size;
  if (__builtin_mul_overflow(count, each, &size)) return refuse(ENOMEM, nullptr);
  return resize_block(call, TENURE_DETAIL_CALLER(), block, size);
}

TENURE_DETAIL_DEFINE_HOOK(std::size_t, malloc_usable_size, void* pointer) {
  thread_state* const own = tracked_thread();
  if (own == nullptr) return real_heap.usable_size(pointer);
  const section inside(*own);
  const heap_block block = inside.state().heap.find(address_of(pointer));
  if (block && block.family() == block_family::malloc) block.change(0, std::uint64_t{3} << block_bits::family_shift);
  return real_heap.usable_size(pointer);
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

/// `alignment` is 0 for the plain forms.
inline void* try_new(hooked_call& call, const origin& from, std::size_t size, std::size_t alignment,
                     block_family family) noexcept {
  if (alignment == 0) return allocate_quickly(call, from.pc, from.sp, from.fp, size, family);
  int error;
  return posix_aligned(call, from, alignment < sizeof(void*) ? sizeof(void*) : alignment, size, family, error);
}

/// Null once there is no new_handler left to call.
__attribute__((noinline)) inline void* retry_new(hooked_call& call, const origin& from, std::size_t size,
                                                 std::size_t alignment, block_family family) {
  for (std::new_handler handler; (handler = std::get_new_handler()) != nullptr;) {
    handler();
    if (void* block = try_new(call, from, size, alignment, family)) return block;
  }
  return nullptr;
}

__attribute__((noinline)) inline void* retry_or_throw(hooked_call& call, const origin& from, std::size_t size,
                                                      std::size_t alignment, block_family family) {
  if (void* block = retry_new(call, from, size, alignment, family)) return block;
  std::__throw_bad_alloc();  // In both standard libraries, and usable with -fno-exceptions.
}

inline void* throwing_new(hooked_call& call, const origin& from, std::size_t size, std::size_t alignment,
                          block_family family) {
  void* block = try_new(call, from, size, alignment, family);
  return block != nullptr ? block : retry_or_throw(call, from, size, alignment, family);
}

template <class Allocate>
TENURE_DETAIL_INLINED void* null_if_it_throws(Allocate allocate) noexcept {
#if TENURE_DETAIL_EXCEPTIONS
  try {
    return allocate();
  } catch (...) {
    return nullptr;
  }
#else
  return allocate();
#endif
}

/// `replacement()` calls the throwing form.
template <class Replacement>
TENURE_DETAIL_INLINED void* quiet_new(hooked_call& call, const origin& from, std::size_t size, std::size_t alignment,
                                      block_family family, Replacement replacement) noexcept {
  if (operators_replaced) return null_if_it_throws(replacement);
  if (void* block = try_new(call, from, size, alignment, family)) return block;
  return null_if_it_throws([&] { return retry_new(call, from, size, alignment, family); });
}

TENURE_DETAIL_CLOSE

// The standard defines most forms by a call of another, and a program that replaces that other one relies on it.

#define TENURE_DETAIL_OPERATOR(symbol) \
  using namespace ::tenure::detail;    \
  static hooked_call call { symbol }
#define TENURE_DETAIL_DELETE(family, size)         \
  (free_quickly(block, block_family::family, size) \
       ? void()                                    \
       : free_block(call, TENURE_DETAIL_CALLER(), block, block_family::family, size))

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void* operator new(std::size_t size) {
  TENURE_DETAIL_OPERATOR("_Znwm");
  void* block = allocate_quickly(call, TENURE_DETAIL_CALLER_REGISTERS, size, block_family::new_object);
  return block != nullptr ? block : retry_or_throw(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_object);
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size) {
  TENURE_DETAIL_OPERATOR("_Znam");
  return operators_replaced ? ::operator new(size)
                            : throwing_new(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_array);
}
TENURE_DETAIL_HOOK void* operator new(std::size_t size, std::align_val_t alignment) {
  TENURE_DETAIL_OPERATOR("_ZnwmSt11align_val_t");
  return throwing_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment),
                      block_family::new_object);
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size, std::align_val_t alignment) {
  TENURE_DETAIL_OPERATOR("_ZnamSt11align_val_t");
  if (operators_replaced) return ::operator new(size, alignment);
  return throwing_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment), block_family::new_array);
}
TENURE_DETAIL_HOOK void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnwmRKSt9nothrow_t");
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_object,
                   [&] { return ::operator new(size); });
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size, const std::nothrow_t&) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnamRKSt9nothrow_t");
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_array,
                   [&] { return ::operator new[](size); });
}
TENURE_DETAIL_HOOK void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnwmSt11align_val_tRKSt9nothrow_t");
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment), block_family::new_object,
                   [&] { return ::operator new(size, alignment); });
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnamSt11align_val_tRKSt9nothrow_t");
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment), block_family::new_array,
                   [&] { return ::operator new[](size, alignment); });
}

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void operator delete(void* block) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPv");
  TENURE_DETAIL_DELETE(new_object, any_size);
}
TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void operator delete(void* block, std::size_t size) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPvm");
  operators_replaced ? ::operator delete(block) : TENURE_DETAIL_DELETE(new_object, size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPv");
  operators_replaced ? ::operator delete(block) : TENURE_DETAIL_DELETE(new_array, any_size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::size_t size) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPvm");
  operators_replaced ? ::operator delete[](block) : TENURE_DETAIL_DELETE(new_array, size);
}
TENURE_DETAIL_HOOK void operator delete(void* block, std::align_val_t) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPvSt11align_val_t");
  TENURE_DETAIL_DELETE(new_object, any_size);
}
TENURE_DETAIL_HOOK void operator delete(void* block, std::size_t size, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPvmSt11align_val_t");
  operators_replaced ? ::operator delete(block, alignment) : TENURE_DETAIL_DELETE(new_object, size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPvSt11align_val_t");
  operators_replaced ? ::operator delete(block, alignment) : TENURE_DETAIL_DELETE(new_array, any_size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::size_t size, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPvmSt11align_val_t");
  operators_replaced ? ::operator delete[](block, alignment) : TENURE_DETAIL_DELETE(new_array, size);
}
TENURE_DETAIL_HOOK void operator delete(void* block, const std::nothrow_t&) noexcept { ::operator delete(block); }
TENURE_DETAIL_HOOK void operator delete[](void* block, const std::nothrow_t&) noexcept { ::operator delete[](block); }
TENURE_DETAIL_HOOK void operator delete(void* block, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  ::operator delete(block, alignment);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  ::operator delete[](block, alignment);
}
