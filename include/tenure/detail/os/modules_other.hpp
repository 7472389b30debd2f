// The part of modules.hpp for Windows and macOS. Each module has a registry of its own there, so only that one counts.
#pragma once

#include <tenure/detail/base/memory_note.hpp>

#ifdef __APPLE__
#include <dlfcn.h>
#include <mach-o/loader.h>
// From <mach-o/getsect.h>, which cross compilers lack.
extern "C" std::uint8_t* getsegmentdata(const mach_header_64*, const char*, unsigned long*);
#endif

TENURE_DETAIL_OPEN(detail)

#ifdef _WIN32
inline bool find_module(std::uintptr_t address, loaded_module& module) noexcept {
  MEMORY_BASIC_INFORMATION region;
  if (VirtualQuery(pointer_to(address), &region, sizeof region) == 0 || region.Type != MEM_IMAGE) return false;
  const std::uintptr_t base = address_of(region.AllocationBase);
  const auto offset = static_cast<std::uintptr_t>(pointer_to<IMAGE_DOS_HEADER>(base)->e_lfanew);
  module = {{base, base + pointer_to<IMAGE_NT_HEADERS>(base + offset)->OptionalHeader.SizeOfImage}, base, 0, ""};
  return true;
}
#else
inline bool find_module(std::uintptr_t address, loaded_module& module) noexcept {
  Dl_info info;
  if (dladdr(pointer_to(address), &info) == 0) return false;
  const auto* header = static_cast<const mach_header_64*>(info.dli_fbase);
  unsigned long size = 0;
  const std::uintptr_t base = address_of(header), end = address_of(getsegmentdata(header, "__LINKEDIT", &size));
  module = {{base, end > base ? end : base + 1}, base, 0, header->filetype == MH_EXECUTE ? "" : info.dli_fname};
  return true;
}
#endif

inline std::uintptr_t build_stamp_address(const loaded_module& module) noexcept { return module.range.begin; }

template <class Wanted>
bool has_note(Wanted wanted, bool /*program_only*/ = false) noexcept {
  return wanted(tracked_file) || (has_tracked_memory && wanted(tracked_memory));
}

TENURE_DETAIL_PER_MODULE inline loaded_module own_module() noexcept {
  loaded_module own{};
  find_module(address_of(&own_module), own);
  return own;
}

inline void list_permanent_modules(page_vector<address_range>& ranges) noexcept {
  ranges.push_back(own_module().range);
}

inline void list_static_areas(page_vector<static_area>& areas) noexcept {
  areas.push_back({own_module().range, own_module().bias, "", false});
}

TENURE_DETAIL_CLOSE
