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

/// A call that is told the size must be told the one that tenure asked for.
inline long frees(hooked_call& call, const origin& from, any_arguments with, bool has_size) {
  if (has_size && the_registry()->heap.find(with.number(0))) with.at[1] = static_cast<long>(padded(with.number(1)));
  free_block(call, from, with.pointer<void>(0), block_family::malloc, any_size, &with);
  return 0;
}

inline void note_unseen_blocks(registry& state, const char* call) noexcept {
  store_release(state.unseen_call, state.intern(call));
  store_release(state.has_unseen_blocks, true);
}

/// Such an arena can be destroyed with its blocks in it, which a scan would then read.
inline long uses_own_arena(hooked_call& call, const any_arguments& with, std::uintptr_t old_block) {
  if (thread_state* own = heap_thread()) {
    const section inside(*own);
    note_unseen_blocks(inside.state(), "mallocx with an arena");
    if (const heap_block old = inside.state().heap.find(old_block)) forget_block(inside, old);
  }
  return forward(call, with);
}

inline long measures(hooked_call& call, const origin&, const any_arguments& with) {
  if (thread_state* own = heap_thread()) allow_slack(section(*own), with.pointer<void>(0));
  return forward(call, with);
}

struct allocator_call {
  enum class effect : std::uint8_t {
    allocates,
    allocates_aligned,
    allocates_many,
    resizes,
    frees,
    frees_sized,
    measures
  };
  hooked_call call;
  effect does;
};

constexpr std::size_t most_allocator_calls = 24;
TENURE_DETAIL_PER_MODULE inline allocator_call allocator_calls[most_allocator_calls] = {};

inline long on_allocator_call(allocator_call& which, const origin& from, const any_arguments& with) {
  using effect = allocator_call::effect;
  constexpr int arena_shift = 20;  // In jemalloc's flags.
  const std::string_view name = which.call.name;
  if (name == "mallocx" && with.integer(1) >> arena_shift != 0) return uses_own_arena(which.call, with, 0);
  if (name == "rallocx" && with.integer(2) >> arena_shift != 0) return uses_own_arena(which.call, with, with.number(0));
  switch (which.does) {
    case effect::allocates: return allocates(which.call, from, with, 0);
    case effect::allocates_aligned: return allocates(which.call, from, with, 1);
    case effect::allocates_many: return allocates(which.call, from, with, 1, true);
    case effect::resizes: return resizes(which.call, from, with);
    case effect::frees: return frees(which.call, from, with, false);
    case effect::frees_sized: return frees(which.call, from, with, true);
    default: return measures(which.call, from, with);
  }
}

template <std::size_t Index>
long allocator_hook(long a, long b, long c, long d) {
  return on_allocator_call(allocator_calls[Index], TENURE_DETAIL_CALLER(), any_arguments{{a, b, c, d, 0, 0}});
}

/// Whether a function that has no hook may give out or take back a block. A copied string holds no pointer.
inline bool may_move_blocks(std::string_view name) noexcept {
  if (!starts_with_one_of(name, "mi_ tc_") || contains(name, "stats") || contains(name, "nallocx")) return false;
  for (const char* part : {"alloc", "free", "new", "delete", "destroy"}) {
    if (contains(name, part)) return true;
  }
  return false;
}

/// The hook for a function of the allocator, or 0 if it has none.
template <std::size_t... Index>
std::uintptr_t hook_for_allocator_call(const char* name, std::index_sequence<Index...>) noexcept {
  // In the order of `effect`.
  const char* const names[] = {
      ("mallocx tc_malloc tc_new tc_newarray mi_malloc mi_zalloc mi_malloc_aligned mi_zalloc_aligned mi_new "
       "mi_new_nothrow mi_new_aligned mi_malloc_small mi_zalloc_small"),
      "tc_memalign mi_memalign mi_aligned_alloc",
      "tc_calloc mi_calloc mi_mallocn mi_new_n mi_calloc_aligned",
      "rallocx tc_realloc mi_realloc mi_realloc_aligned mi_new_realloc",
      "dallocx tc_free tc_cfree tc_delete tc_deletearray mi_free mi_cfree mi_free_aligned",
      "sdallocx tc_free_sized tc_delete_sized tc_deletearray_sized mi_free_size mi_free_size_aligned",
      "sallocx xallocx tc_malloc_size tc_malloc_usable_size mi_usable_size mi_malloc_size mi_expand"};
  long (*const hooks[])(long, long, long, long) = {allocator_hook<Index>...};
  std::size_t does = 0, at = 0;
  while (does < std::size(names) && !is_one_of(name, names[does])) ++does;
  void* real = does < std::size(names) || may_move_blocks(name) ? dlsym(RTLD_DEFAULT, name) : nullptr;
  if (!runtime.allocator.contains(address_of(real))) return 0;
  const auto is_taken = [&](const hooked_call& call) {
    return call.real != nullptr && std::strcmp(call.name, name) != 0;
  };
  while (at < most_allocator_calls && is_taken(allocator_calls[at].call)) ++at;
  if (does == std::size(names) || at == most_allocator_calls) {
    note_unseen_blocks(*the_registry(), name);
    return 0;
  }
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
