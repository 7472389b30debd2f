// How the modules of a process find one registry with no link flag: each has a hidden pointer to it, and an ELF note
// that says where that pointer is.
#pragma once

#include <tenure/detail/os/modules.hpp>
#include <tenure/detail/os/proc_files.hpp>

#ifdef __ELF__

#define TENURE_DETAIL_SLOT "tenure_registry_" TENURE_DETAIL_TEXT(TENURE_DETAIL_LAYOUT)
__asm__(".hidden " TENURE_DETAIL_SLOT "\n.comm " TENURE_DETAIL_SLOT ",8,8\n");
TENURE_DETAIL_NOTE("2 + " TENURE_DETAIL_TEXT(TENURE_DETAIL_LAYOUT), "4", ".long " TENURE_DETAIL_SLOT " - .\n");

TENURE_DETAIL_OPEN(detail)

TENURE_DETAIL_PER_MODULE extern void* registry_slot __asm__(TENURE_DETAIL_SLOT);

/// Pages with a name, so that a plugin which is unloaded and loaded again finds them instead of making more.
inline void* find_or_map_named_pages(std::size_t bytes) noexcept {
#ifdef __linux__
  memory_map map;
  for (const memory_region& region : map.regions()) {
    if (contains(region.line, "/memfd:" TENURE_DETAIL_SLOT " ")) return pointer_to(region.range.begin);
  }
  const long file = system_call(SYS_memfd_create, TENURE_DETAIL_SLOT, 1 /* MFD_CLOEXEC */);
  void* pages = file >= 0 && system_call(SYS_ftruncate, file, bytes, 0, 0) == 0
                    ? map_pages(bytes, static_cast<int>(file))
                    : nullptr;
  system_call(SYS_close, file);
  if (pages != nullptr) return pages;
#endif
  return map_pages(bytes);
}

/// Fills this module's slot with the pages that the other modules use, or with fresh ones. Null without memory.
TENURE_DETAIL_PER_MODULE inline void* join_registry(std::size_t bytes, bool unloadable) noexcept {
  // The loader's lock, held throughout the outer call, keeps two modules from each making one.
  for_each_module([&](const dl_phdr_info&) {
    void* pages = nullptr;
    for_each_module([&](const dl_phdr_info& info) {
      const std::uintptr_t note = find_note(info, "tenure", [](unsigned type) { return type == registry_note; });
      if (note == 0) return false;
      pages = load_acquire(*pointer_to<void*>(note + static_cast<std::uintptr_t>(*pointer_to<std::int32_t>(note))));
      return pages != nullptr;
    });
    if (pages == nullptr) pages = unloadable ? find_or_map_named_pages(bytes) : map_pages(bytes);
    store_release(registry_slot, pages);
    return true;
  });
  return load_acquire(registry_slot);
}

TENURE_DETAIL_CLOSE

#else

TENURE_DETAIL_OPEN(detail)

TENURE_DETAIL_PER_MODULE inline void* registry_slot = nullptr;
inline void* join_registry(std::size_t bytes, bool) noexcept {
  void* fresh = map_pages(bytes);
  if (fresh != nullptr && !replace_if(registry_slot, nullptr, fresh)) unmap_pages(fresh, bytes);
  return load_acquire(registry_slot);
}

TENURE_DETAIL_CLOSE

#endif
