// The program and its shared libraries, as they are loaded now.
#pragma once

#include <tenure/detail/base/mode_note.h>
#include <cstdio>
#include <cstring>
#include <tenure/detail/os/pages.hpp>
#include <tenure/detail/os/threads.hpp>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#elif !defined(_WIN32)
#include <dlfcn.h>
#endif

namespace tenure::detail {

enum class note_type : unsigned { untracked_file = 1, tracked_file = 2, registry_slot = 3 };

struct loaded_module {
  address_range range;
  std::uintptr_t bias;          // An address minus this is what addr2line takes.
  std::uintptr_t unwind_index;  // .eh_frame_hdr, or 0.
  const char* name;             // The loader's: empty for the program, and possibly relative.
};

/// Memory that holds a module's variables.
struct static_area {
  address_range range;
  std::uintptr_t bias;
  const char* module;
  bool per_thread;  // The calling thread's copy of its thread-local variables.
};

#ifdef __linux__

using program_header = ElfW(Phdr);

/// The process in which this module first listed modules.
TENURE_DETAIL_PER_MODULE inline int first_process = 0;

/// glibc leaves the lock of dl_iterate_phdr held in a child, if another thread had it at the fork. A child with one
/// thread needs no lock, so it follows the loader's list itself. False if that is not called for, or not possible.
inline bool walk_modules_in_child([[maybe_unused]] int (*visit)(dl_phdr_info*, std::size_t, void*),
                                  [[maybe_unused]] void* context) noexcept {
#ifdef DLFO_EH_SEGMENT_TYPE
  const int process = process_id();
  replace_if(first_process, 0, process);
  dl_find_object found;
  if (load_relaxed(first_process) == process || !is_only_thread() || _dl_find_object(&first_process, &found) != 0)
    return false;
  link_map* module = found.dlfo_link_map;
  while (module->l_prev != nullptr) module = module->l_prev;
  for (; module != nullptr; module = module->l_next) {
    dl_phdr_info info{module->l_addr,
                      module->l_name,
                      pointer_to<program_header>(getauxval(AT_PHDR)),
                      static_cast<ElfW(Half)>(getauxval(AT_PHNUM)),
                      0,
                      0,
                      0,
                      nullptr};
    if (module->l_prev != nullptr) {
      // It may have been half loaded or half unloaded.
      if (_dl_find_object(module->l_ld, &found) != 0 || !is_readable(address_of(found.dlfo_map_start))) continue;
      const auto& header = *static_cast<const ElfW(Ehdr)*>(found.dlfo_map_start);
      if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) continue;
      info.dlpi_phdr = pointer_to<program_header>(address_of(&header) + header.e_phoff);
      info.dlpi_phnum = header.e_phnum;
    }
    dlinfo(module, RTLD_DI_TLS_DATA, &info.dlpi_tls_data);
    if (visit(&info, sizeof info, context) != 0) break;
  }
  return true;
#else
  return false;
#endif
}

/// Calls `visit(info)` for each module, the program first, until it returns true.
template <class Visit>
void for_each_module(Visit visit) noexcept {
  const auto call = [](dl_phdr_info* info, std::size_t, void* context) {
    return +(*static_cast<Visit*>(context))(*info);
  };
  if (!walk_modules_in_child(call, &visit)) dl_iterate_phdr(call, &visit);
}

inline address_range range_of(const dl_phdr_info& info, const program_header& header) noexcept {
  return {info.dlpi_addr + header.p_vaddr, info.dlpi_addr + header.p_vaddr + header.p_memsz};
}

inline loaded_module describe(const dl_phdr_info& info) noexcept {
  loaded_module module{{~std::uintptr_t{0}, 0}, info.dlpi_addr, 0, info.dlpi_name};
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    const address_range range = range_of(info, info.dlpi_phdr[i]);
    if (info.dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) module.unwind_index = range.begin;
    if (info.dlpi_phdr[i].p_type != PT_LOAD) continue;
    if (range.begin < module.range.begin) module.range.begin = range.begin;
    if (range.end > module.range.end) module.range.end = range.end;
  }
  return module;
}

/// Takes no lock with glibc 2.35 or later.
inline bool find_module(std::uintptr_t address, loaded_module& module) noexcept {
#ifdef DLFO_EH_SEGMENT_TYPE
  dl_find_object found;
  if (_dl_find_object(pointer_to(address), &found) != 0) return false;
  module = {{address_of(found.dlfo_map_start), address_of(found.dlfo_map_end)},
            found.dlfo_link_map->l_addr,
            address_of(found.dlfo_eh_frame),
            found.dlfo_link_map->l_name};
  return true;
#else
  bool found = false;
  for_each_module([&](const dl_phdr_info& info) { return found = (module = describe(info)).range.contains(address); });
  return found;
#endif
}

/// The address of the payload of the first note with this owner and type, or 0.
inline std::uintptr_t find_note(const dl_phdr_info& info, const char* owner, unsigned type) noexcept {
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    if (info.dlpi_phdr[i].p_type != PT_NOTE) continue;
    const address_range notes = range_of(info, info.dlpi_phdr[i]);
    const std::uintptr_t pad = info.dlpi_phdr[i].p_align == 8 ? 7 : 3;
    for (std::uintptr_t at = notes.begin; at + sizeof(ElfW(Nhdr)) <= notes.end;) {
      const auto& note = *pointer_to<ElfW(Nhdr)>(at);
      const std::uintptr_t payload = (at + sizeof note + note.n_namesz + pad) & ~pad;
      if (payload + note.n_descsz > notes.end) break;
      if (note.n_type == type && note.n_namesz == std::strlen(owner) + 1 &&
          std::memcmp(&note + 1, owner, note.n_namesz) == 0) {
        return payload;
      }
      at = (payload + note.n_descsz + pad) & ~pad;
    }
  }
  return 0;
}

/// Where eight bytes of a shared library's build id are, if they are on its first page; else its ELF header.
inline std::uintptr_t build_stamp_address(const loaded_module& module) noexcept {
  constexpr std::uintptr_t page = 4096;
  const std::uintptr_t start = module.range.begin;
  const auto& header = *pointer_to<ElfW(Ehdr)>(start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return start;
  if (header.e_phoff + header.e_phnum * sizeof(program_header) > page) return start;
  dl_phdr_info info{};
  info.dlpi_addr = module.bias;
  info.dlpi_phdr = pointer_to<program_header>(start + header.e_phoff);
  info.dlpi_phnum = header.e_phnum;
  const std::uintptr_t id = find_note(info, "GNU", NT_GNU_BUILD_ID);
  return id - start <= page - 8 ? id : start + offsetof(ElfW(Ehdr), e_shoff);
}

/// A path that still leads to the module after a change of directory.
inline void module_path(const loaded_module& module, char* path, std::size_t size) noexcept {
  const char* name = module.name;
  if (name[0] == '\0') {
    // qemu-user emulates only the first, and only the second works once the main thread has ended.
    long length = system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, size - 1);
    if (length <= 0) length = system_call(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, size - 1);
    if (length > 0) {
      path[length] = '\0';
      return;
    }
    name = pointer_to<const char>(getauxval(AT_EXECFN));
    if (name == nullptr) name = "";
  }
  std::size_t used = 0;
  if (name[0] != '/' && std::strchr(name, '/') != nullptr && system_call(SYS_getcwd, path, size - 2) > 0) {
    used = std::strlen(path);
    path[used++] = '/';
  }
  while (*name != '\0' && used + 1 < size) path[used++] = *name++;
  path[used] = '\0';
}

/// Lists the modules that were loaded with the program, which can never be unloaded. They come first in the loader's
/// list, up to the last one that another of them needs.
inline void list_permanent_modules(page_vector<address_range>& ranges) noexcept {
  page_vector<const char*> needed;
  std::size_t permanent = 1;
  for_each_module([&](const dl_phdr_info& info) {
    ranges.push_back(describe(info).range);
    const char* slash = std::strrchr(info.dlpi_name, '/');
    for (const char*& name : needed) {
      if (name == nullptr || slash == nullptr) continue;
      if (std::strcmp(name, slash + 1) != 0 && std::strcmp(name, info.dlpi_name) != 0) continue;
      name = nullptr;
      permanent = ranges.size();
    }
    for (unsigned i = 0; i < info.dlpi_phnum && permanent == ranges.size(); ++i) {
      if (info.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      const auto* first = pointer_to<ElfW(Dyn)>(range_of(info, info.dlpi_phdr[i]).begin);
      std::uintptr_t strings = 0;
      for (const auto* entry = first; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
      }
      if (strings < info.dlpi_addr) strings += info.dlpi_addr;  // Not every loader relocates it.
      for (const auto* entry = first; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_NEEDED) needed.push_back(pointer_to<const char>(strings + entry->d_un.d_val));
      }
      // A library that is already loaded is not loaded again, so a later one of the same name is another's.
      for (const char*& name : needed) {
        std::size_t index = 0;
        for_each_module([&](const dl_phdr_info& earlier) {
          const char* base = std::strrchr(earlier.dlpi_name, '/');
          if (name != nullptr && base != nullptr && std::strcmp(name, base + 1) == 0) name = nullptr;
          return name == nullptr || ++index == permanent;
        });
      }
    }
    return false;
  });
  if (permanent < ranges.size()) ranges.resize(permanent);  // Without memory for `needed`, too few count.
}

inline void list_static_areas(page_vector<static_area>& areas) noexcept {
  for_each_module([&](const dl_phdr_info& info) {
    for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
      const program_header& header = info.dlpi_phdr[i];
      const std::uintptr_t local = address_of(info.dlpi_tls_data);
      if (header.p_type == PT_LOAD && (header.p_flags & PF_W) != 0) {
        areas.push_back({range_of(info, header), info.dlpi_addr, info.dlpi_name, false});
      } else if (header.p_type == PT_TLS && local != 0) {
        areas.push_back({{local, local + header.p_memsz}, info.dlpi_addr, info.dlpi_name, true});
      }
    }
    return false;
  });
}

/// Whether the program itself, or else any module, has a source file that left this note.
inline bool has_mode_note(note_type type, bool program_only) noexcept {
  bool found = false;
  for_each_module([&](const dl_phdr_info& info) {
    found = find_note(info, "tenure", static_cast<unsigned>(type)) != 0;
    return found || program_only;
  });
  return found;
}

#else

#ifdef _WIN32

inline bool find_module(std::uintptr_t address, loaded_module& module) noexcept {
  MEMORY_BASIC_INFORMATION region;
  if (VirtualQuery(pointer_to(address), &region, sizeof region) == 0 || region.Type != MEM_IMAGE) return false;
  const std::uintptr_t base = address_of(region.AllocationBase);
  const auto offset = static_cast<std::uintptr_t>(pointer_to<IMAGE_DOS_HEADER>(base)->e_lfanew);
  module = {{base, base + pointer_to<IMAGE_NT_HEADERS>(base + offset)->OptionalHeader.SizeOfImage}, base, 0, ""};
  return true;
}

inline void module_path(const loaded_module& module, char* path, std::size_t size) noexcept {
  path[GetModuleFileNameA(pointer_to<HINSTANCE__>(module.range.begin), path, static_cast<DWORD>(size - 1))] = '\0';
}

#else

inline bool find_module(std::uintptr_t address, loaded_module& module) noexcept {
  Dl_info info;
  if (dladdr(pointer_to(address), &info) == 0) return false;
  module = {
      {address_of(info.dli_fbase), address_of(info.dli_fbase) + 1}, address_of(info.dli_fbase), 0, info.dli_fname};
  return true;
}

inline void module_path(const loaded_module& module, char* path, std::size_t size) noexcept {
  std::snprintf(path, size, "%s", module.name);
}

#endif

// Each module has a registry of its own here, so only that module counts.
inline std::uintptr_t build_stamp_address(const loaded_module& module) noexcept { return module.range.begin; }
inline bool has_mode_note(note_type type, bool) noexcept { return type == note_type::tracked_file; }

inline void list_permanent_modules(page_vector<address_range>& ranges) noexcept {
  loaded_module own{};
  if (find_module(address_of(&map_pages), own)) ranges.push_back(own.range);
}

inline void list_static_areas(page_vector<static_area>& areas) noexcept {
  loaded_module own{};
  if (find_module(address_of(&map_pages), own)) areas.push_back({own.range, own.bias, own.name, false});
}

#endif

}  // namespace tenure::detail
