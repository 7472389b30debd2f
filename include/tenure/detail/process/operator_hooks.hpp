// Every form of new and delete.
#pragma once

#include <tenure/detail/process/heap_hooks.hpp>
#include <tenure/detail/process/rarer_heap_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

/// A function of the C++ library that the caller uses. The preload library's own copy is private.
template <class Function>
Function* as_the_caller_has([[maybe_unused]] const origin& from, [[maybe_unused]] const char* symbol,
                            Function* own) noexcept {
#ifdef TENURE_DETAIL_PRELOAD
  const errno_keeper keep_errno;
  void* found = dlsym(RTLD_DEFAULT, symbol);
  loaded_module caller{};
  if (found == nullptr && find_module(from.pc, caller)) {
    void* plugin = dlopen(caller.name, RTLD_LAZY | RTLD_NOLOAD);
    found = plugin != nullptr ? dlsym(plugin, symbol) : nullptr;
    if (plugin != nullptr) dlclose(plugin);
  }
  if (found != nullptr) return reinterpret_cast<Function*>(found);
#endif
  return own;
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
  const auto get_handler = as_the_caller_has(from, "_ZSt15get_new_handlerv", &std::get_new_handler);
  for (std::new_handler handler; (handler = get_handler()) != nullptr;) {
    handler();
    if (void* block = try_new(call, from, size, alignment, family)) return block;
  }
  return nullptr;
}

__attribute__((noinline)) inline void* retry_or_throw(hooked_call& call, const origin& from, std::size_t size,
                                                      std::size_t alignment, block_family family) {
  if (void* block = retry_new(call, from, size, alignment, family)) return block;
  // In both standard libraries, and usable with -fno-exceptions.
  as_the_caller_has<void()>(from, "_ZSt17__throw_bad_allocv", std::__throw_bad_alloc)();
  __builtin_unreachable();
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

/// A sanitizer's own operator, so that it can still tell new from malloc. Null without one.
TENURE_DETAIL_INLINED void* sanitizers_operator(hooked_call& call) noexcept {
  return TENURE_DETAIL_UNLIKELY(hooked_thread == nullptr) && sanitizer::is_present() ? call.find() : nullptr;
}

TENURE_DETAIL_CLOSE

// The standard defines most forms by a call of another, and a program that replaces that other one relies on it.

#define TENURE_DETAIL_OPERATOR(symbol, result, ...) \
  using namespace ::tenure::detail;                 \
  static hooked_call call{symbol};                  \
  if (void* real = sanitizers_operator(call)) return reinterpret_cast<result (*)(...)>(real)(__VA_ARGS__)
#define TENURE_DETAIL_DELETE(family, size)         \
  (free_quickly(block, block_family::family, size) \
       ? void()                                    \
       : free_block(call, TENURE_DETAIL_CALLER(), block, block_family::family, size))

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void* operator new(std::size_t size) {
  TENURE_DETAIL_OPERATOR("_Znwm", void*, size);
  void* block = allocate_quickly(call, TENURE_DETAIL_CALLER_REGISTERS, size, block_family::new_object);
  return block != nullptr ? block : retry_or_throw(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_object);
}
TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void* operator new[](std::size_t size) {
  TENURE_DETAIL_OPERATOR("_Znam", void*, size);
  return operators_replaced ? ::operator new(size)
                            : throwing_new(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_array);
}
TENURE_DETAIL_HOOK void* operator new(std::size_t size, std::align_val_t alignment) {
  TENURE_DETAIL_OPERATOR("_ZnwmSt11align_val_t", void*, size, alignment);
  return throwing_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment),
                      block_family::new_object);
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size, std::align_val_t alignment) {
  TENURE_DETAIL_OPERATOR("_ZnamSt11align_val_t", void*, size, alignment);
  if (operators_replaced) return ::operator new(size, alignment);
  return throwing_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment), block_family::new_array);
}
TENURE_DETAIL_HOOK void* operator new(std::size_t size, const std::nothrow_t& tag) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnwmRKSt9nothrow_t", void*, size, &tag);
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_object,
                   [&] { return ::operator new(size); });
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size, const std::nothrow_t& tag) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnamRKSt9nothrow_t", void*, size, &tag);
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, 0, block_family::new_array,
                   [&] { return ::operator new[](size); });
}
TENURE_DETAIL_HOOK void* operator new(std::size_t size, std::align_val_t alignment,
                                      const std::nothrow_t& tag) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnwmSt11align_val_tRKSt9nothrow_t", void*, size, alignment, &tag);
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment), block_family::new_object,
                   [&] { return ::operator new(size, alignment); });
}
TENURE_DETAIL_HOOK void* operator new[](std::size_t size, std::align_val_t alignment,
                                        const std::nothrow_t& tag) noexcept {
  TENURE_DETAIL_OPERATOR("_ZnamSt11align_val_tRKSt9nothrow_t", void*, size, alignment, &tag);
  return quiet_new(call, TENURE_DETAIL_CALLER(), size, static_cast<std::size_t>(alignment), block_family::new_array,
                   [&] { return ::operator new[](size, alignment); });
}

TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void operator delete(void* block) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPv", void, block);
  TENURE_DETAIL_DELETE(new_object, any_size);
}
TENURE_DETAIL_OPTIMISED TENURE_DETAIL_HOOK void operator delete(void* block, std::size_t size) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPvm", void, block, size);
  operators_replaced ? ::operator delete(block) : TENURE_DETAIL_DELETE(new_object, size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPv", void, block);
  operators_replaced ? ::operator delete(block) : TENURE_DETAIL_DELETE(new_array, any_size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::size_t size) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPvm", void, block, size);
  operators_replaced ? ::operator delete[](block) : TENURE_DETAIL_DELETE(new_array, size);
}
TENURE_DETAIL_HOOK void operator delete(void* block, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPvSt11align_val_t", void, block, alignment);
  TENURE_DETAIL_DELETE(new_object, any_size);
}
TENURE_DETAIL_HOOK void operator delete(void* block, std::size_t size, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdlPvmSt11align_val_t", void, block, size, alignment);
  operators_replaced ? ::operator delete(block, alignment) : TENURE_DETAIL_DELETE(new_object, size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPvSt11align_val_t", void, block, alignment);
  operators_replaced ? ::operator delete(block, alignment) : TENURE_DETAIL_DELETE(new_array, any_size);
}
TENURE_DETAIL_HOOK void operator delete[](void* block, std::size_t size, std::align_val_t alignment) noexcept {
  TENURE_DETAIL_OPERATOR("_ZdaPvmSt11align_val_t", void, block, size, alignment);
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
