// The calls that jemalloc, tcmalloc and mimalloc have besides the standard ones. Programs look for these names to learn
// which allocator they have, so tenure must not define them. It changes the imports of the modules that use them.
#pragma once

#include <tenure/detail/process/heap_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

/// The size is argument `size_at`, times the one before it if the call `counts`.
inline long allocates(hooked_call& call, const origin& from, any_arguments with, int size_at, bool counts = false) {
  std::size_t size = with.number(size_at);
  if (counts && __builtin_mul_overflow(size, with.number(size_at - 1), &size)) return forward(call, with);
  if (counts) with.at[size_at - 1] = 1;
  return kernel_argument(allocate_with(call, from, size, block_family::malloc, counts, [&](std::size_t bytes) {
    with.at[size_at] = static_cast<long>(bytes);
    return pointer_to(static_cast<std::uintptr_t>(forward(call, with)));
  }));
}

inline long resizes(hooked_call& call, const origin& from, any_arguments with) {
  if (with.number(0) == 0) return allocates(call, from, with, 1);
  return kernel_argument(resize_block(call, from, with.pointer<void>(0), with.number(1), &with));
}

/// The other arguments are only hints, and the size would be wrong for a block that tenure has padded.
inline long frees(hooked_call& call, const origin& from, const any_arguments& with) {
  free_block(call, from, with.pointer<void>(0), block_family::malloc);
  return 0;
}

inline long measures(hooked_call& call, const origin&, const any_arguments& with) {
  if (thread_state* own = heap_thread()) allow_slack(section(*own), with.pointer<void>(0));
  return forward(call, with);
}

struct allocator_call {
  enum class effect : std::uint8_t { allocates, allocates_aligned, allocates_many, resizes, frees, measures };
  hooked_call call;
  effect does;
};

constexpr std::size_t most_allocator_calls = 16;
TENURE_DETAIL_PER_MODULE inline allocator_call allocator_calls[most_allocator_calls] = {};

inline long on_allocator_call(allocator_call& which, const origin& from, const any_arguments& with) {
  using effect = allocator_call::effect;
  switch (which.does) {
    case effect::allocates: return allocates(which.call, from, with, 0);
    case effect::allocates_aligned: return allocates(which.call, from, with, 1);
    case effect::allocates_many: return allocates(which.call, from, with, 1, true);
    case effect::resizes: return resizes(which.call, from, with);
    case effect::frees: return frees(which.call, from, with);
    default: return measures(which.call, from, with);
  }
}

template <std::size_t Index>
long allocator_hook(long a, long b, long c, long d) {
  return on_allocator_call(allocator_calls[Index], TENURE_DETAIL_CALLER(), any_arguments{{a, b, c, d, 0, 0}});
}

/// The hook for a function of the allocator, or 0 if it needs none or none is left.
template <std::size_t... Index>
std::uintptr_t hook_for_allocator_call(const char* name, std::index_sequence<Index...>) noexcept {
  // In the order of `effect`.
  const char* const names[] = {
      "mallocx tc_malloc tc_new tc_newarray mi_malloc mi_zalloc mi_malloc_aligned mi_zalloc_aligned mi_new "
      "mi_new_nothrow mi_new_aligned",
      "tc_memalign mi_memalign mi_aligned_alloc",
      "tc_calloc mi_calloc mi_mallocn mi_new_n mi_calloc_aligned",
      "rallocx tc_realloc mi_realloc mi_realloc_aligned mi_new_realloc",
      "dallocx sdallocx tc_free tc_free_sized tc_cfree tc_delete tc_delete_sized tc_deletearray tc_deletearray_sized "
      "mi_free mi_free_size mi_free_aligned mi_free_size_aligned",
      "sallocx xallocx tc_malloc_size tc_malloc_usable_size mi_usable_size mi_malloc_size mi_expand"};
  long (*const hooks[])(long, long, long, long) = {allocator_hook<Index>...};
  std::size_t does = 0, at = 0;
  while (does < std::size(names) && !is_one_of(name, names[does])) ++does;
  void* real = does < std::size(names) ? dlsym(RTLD_DEFAULT, name) : nullptr;
  if (!runtime.allocator.contains(address_of(real))) return 0;
  // Two names for one function have the same effect.
  while (at < most_allocator_calls && allocator_calls[at].call.real != nullptr && allocator_calls[at].call.real != real)
    ++at;
  if (at == most_allocator_calls) return 0;
  allocator_calls[at] = {{name, real, 0, true}, static_cast<allocator_call::effect>(does)};
  return address_of(hooks[at]);
}

inline void redirect_imports(const dl_phdr_info& info) noexcept {
  std::uintptr_t tags[DT_JMPREL + 1] = {};
  address_range sealed{};
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    const address_range range = range_of(info, info.dlpi_phdr[i]);
    if (info.dlpi_phdr[i].p_type == PT_GNU_RELRO) sealed = {range.begin & -page_size(), range.end & -page_size()};
    if (info.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    for (const auto* entry = pointer_to<ElfW(Dyn)>(range.begin); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag <= DT_JMPREL) tags[entry->d_tag] = entry->d_un.d_val;
    }
  }
  const auto place = [&](int tag) { return tags[tag] + (tags[tag] < info.dlpi_addr ? info.dlpi_addr : 0); };
  for (const auto& [table, size] : {std::pair{DT_RELA, DT_RELASZ}, std::pair{DT_JMPREL, DT_PLTRELSZ}}) {
    for (std::uintptr_t at = 0; at < tags[size]; at += sizeof(ElfW(Rela))) {
      const auto& use = *pointer_to<ElfW(Rela)>(place(table) + at);
      const auto& symbol = pointer_to<ElfW(Sym)>(place(DT_SYMTAB))[ELF64_R_SYM(use.r_info)];
      if (symbol.st_name == 0 || symbol.st_shndx != SHN_UNDEF || use.r_addend != 0) continue;
      const char* name = pointer_to<const char>(place(DT_STRTAB) + symbol.st_name);
      const std::uintptr_t hook = hook_for_allocator_call(name, std::make_index_sequence<most_allocator_calls>{});
      const std::uintptr_t slot = info.dlpi_addr + use.r_offset, page = slot & -page_size();
      if (hook == 0 || (sealed.contains(slot) && system_call(SYS_mprotect, page, 1, PROT_READ | PROT_WRITE) != 0))
        continue;
      *pointer_to<std::uintptr_t>(slot) = hook;
      if (sealed.contains(slot)) system_call(SYS_mprotect, page, 1, PROT_READ);
      operators_replaced = true;  // Each of these calls takes a block of any family.
    }
  }
}

/// Covers the modules that were loaded with the program.
inline void redirect_allocator_calls(const registry& state) noexcept {
  if (runtime.allocator.end == 0 || sanitizer::is_present()) return;
  for_each_module([&](const dl_phdr_info& info) {
    const std::uintptr_t start = describe(info).range.begin;
    if (state.stacks.modules().is_permanent(start) && !runtime.allocator.contains(start)) redirect_imports(info);
    return false;
  });
}

TENURE_DETAIL_CLOSE
