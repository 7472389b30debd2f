// How the modules of a process find one registry with no link flag: each has a hidden pointer to it, and an ELF note
// that says where that pointer is.
#pragma once

#include <tenure/detail/os/modules.hpp>
#include <tenure/detail/os/proc_files.hpp>

#ifdef __linux__

// The number is the layout of the registry. Modules that differ in it keep separate registries.
extern "C" TENURE_DETAIL_PER_MODULE void* tenure_registry_1;
__asm__(".hidden tenure_registry_1\n.comm tenure_registry_1,8,8\n");
TENURE_DETAIL_NOTE(3, 4, ".long tenure_registry_1 - .\n");

namespace tenure::detail {

TENURE_DETAIL_INLINED void*& own_registry_slot() noexcept { return tenure_registry_1; }

/// Pages with a name, so that a plugin which is unloaded and loaded again finds them instead of making more.
inline void* find_or_map_named_pages(std::size_t bytes) noexcept {
  memory_map map;
  for (const memory_region& region : map.regions()) {
    if (std::strstr(region.line, "/memfd:tenure-registry-1") != nullptr) return pointer_to(region.range.begin);
  }
  const long file = system_call(SYS_memfd_create, "tenure-registry-1", 1 /* MFD_CLOEXEC */);
  if (file < 0) return map_pages(bytes);
  void* pages = MAP_FAILED;
  if (system_call(SYS_ftruncate, file, bytes) == 0) {
    pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, static_cast<int>(file), 0);
  }
  system_call(SYS_close, file);
  return pages != MAP_FAILED ? pages : map_pages(bytes);
}

/// Fills this module's slot with the pages that the other modules use, or with fresh ones. Null without memory.
TENURE_DETAIL_PER_MODULE inline void* join_registry(std::size_t bytes, bool unloadable) noexcept {
  // The loader's lock, held throughout the outer call, keeps two modules from each making one.
  for_each_module([&](const dl_phdr_info&) {
    void* pages = nullptr;
    for_each_module([&](const dl_phdr_info& info) {
      const std::uintptr_t note = find_note(info, "tenure", static_cast<unsigned>(note_type::registry_slot));
      if (note == 0) return false;
      pages = load_acquire(*pointer_to<void*>(note + static_cast<std::uintptr_t>(*pointer_to<std::int32_t>(note))));
      return pages != nullptr;
    });
    if (pages == nullptr) pages = unloadable ? find_or_map_named_pages(bytes) : map_pages(bytes);
    store_release(own_registry_slot(), pages);
    return true;
  });
  return load_acquire(own_registry_slot());
}

}  // namespace tenure::detail

#else

namespace tenure::detail {

TENURE_DETAIL_PER_MODULE inline void* registry_slot = nullptr;
TENURE_DETAIL_INLINED void*& own_registry_slot() noexcept { return registry_slot; }

inline void* join_registry(std::size_t bytes, bool) noexcept {
  void* fresh = map_pages(bytes);
  if (fresh != nullptr && !replace_if(registry_slot, nullptr, fresh)) unmap_pages(fresh, bytes);
  return load_acquire(registry_slot);
}

}  // namespace tenure::detail

#endif
