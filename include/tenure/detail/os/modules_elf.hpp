// The part of modules.hpp for Linux and FreeBSD.
#pragma once

#include <algorithm>

#include <dlfcn.h>

#include <tenure/detail/os/loader_lock.hpp>

TENURE_DETAIL_OPEN(detail)

/// Refers to what is called for each module. It is no template, since each instance would cost several functions.
class module_visitor {
 public:
  template <class Visit>
  module_visitor(const Visit& visit) noexcept
      : visit_(&visit), call_([](const void* given, const dl_phdr_info& info) -> bool {
          return (*static_cast<const Visit*>(given))(info);
        }) {}
  bool operator()(const dl_phdr_info& info) const { return call_(visit_, info); }

 private:
  const void* visit_;
  bool (*call_)(const void*, const dl_phdr_info&);
};

/// Calls `visit(info)` for each module, the program first, until it returns true.
inline void for_each_module(module_visitor visit) noexcept {
  const char* const half_unloaded = prepare_loader_list();
  walk_loader_list([&](const dl_phdr_info& info) { return info.dlpi_name != half_unloaded && visit(info); });
}

/// Only glibc leaves the program's name empty by itself.
inline const char* name_of(const dl_phdr_info& info) noexcept {
#ifdef __linux__
  if (address_of(info.dlpi_phdr) == getauxval(AT_PHDR)) return "";
#endif
  return info.dlpi_name;
}

inline loaded_module describe(const dl_phdr_info& info) noexcept {
  loaded_module module{{~std::uintptr_t{0}, 0}, info.dlpi_addr, 0, name_of(info)};
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    const address_range range = range_of(info, info.dlpi_phdr[i]);
    if (info.dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) module.unwind_index = range.begin;
    if (info.dlpi_phdr[i].p_type != PT_LOAD) continue;
    if (range.begin < module.range.begin) module.range.begin = range.begin;
    if (range.end > module.range.end) module.range.end = range.end;
  }
  return module;
}

/// Empty if the module has none there. The kernel leaves holes between those of the program and of the loader, in which
/// a plugin may come to lie.
inline address_range segment_at(const dl_phdr_info& info, std::uintptr_t address) noexcept {
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    const address_range range = range_of(info, info.dlpi_phdr[i]);
    if (info.dlpi_phdr[i].p_type == PT_LOAD && range.contains(address)) return range;
  }
  return {};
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
  for_each_module([&](const dl_phdr_info& info) {
    found = segment_at(info, address).end != 0;
    if (found) module = describe(info);
    return found;
  });
  return found;
#endif
}

/// The address of the payload of the first note with this owner whose type is `wanted`, or 0.
template <class Wanted>
std::uintptr_t find_note(const dl_phdr_info& info, std::string_view owner, Wanted wanted) noexcept {
  // Even in a segment that is aligned to eight, where mold puts notes of both alignments.
  const auto padded = [](std::uintptr_t address) { return (address + 3) & ~std::uintptr_t{3}; };
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    if (info.dlpi_phdr[i].p_type != PT_NOTE) continue;
    const address_range notes = range_of(info, info.dlpi_phdr[i]);
    for (std::uintptr_t at = notes.begin; at + sizeof(ElfW(Nhdr)) <= notes.end;) {
      const auto& note = *pointer_to<ElfW(Nhdr)>(at);
      const std::uintptr_t payload = padded(at + sizeof note + note.n_namesz);
      if (payload + note.n_descsz > notes.end) break;
      if (note.n_namesz == owner.size() + 1 && std::memcmp(&note + 1, owner.data(), owner.size()) == 0 &&
          wanted(note.n_type))
        return payload;
      at = note.n_namesz == 0 ? at + 4 : padded(payload + note.n_descsz);
    }
  }
  return 0;
}

/// From its first page, so it takes no lock. It has no headers if they are elsewhere.
inline dl_phdr_info headers_of(const loaded_module& module) noexcept {
  constexpr std::uintptr_t page = 4096;
  const auto& header = *pointer_to<ElfW(Ehdr)>(module.range.begin);
  dl_phdr_info info{};
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return info;
  if (header.e_phoff + header.e_phnum * sizeof(program_header) > page) return info;
  info.dlpi_addr = module.bias;
  info.dlpi_phdr = pointer_to<program_header>(module.range.begin + header.e_phoff);
  info.dlpi_phnum = header.e_phnum;
  return info;
}

/// Where eight bytes of a shared library's build id are, if they are on its first page; else its ELF header.
inline std::uintptr_t build_stamp_address(const loaded_module& module) noexcept {
  constexpr std::uintptr_t page = 4096;
  const std::uintptr_t start = module.range.begin;
  const dl_phdr_info info = headers_of(module);
  if (info.dlpi_phnum == 0) return start;
  const std::uintptr_t id = find_note(info, "GNU", [](unsigned type) { return type == NT_GNU_BUILD_ID; });
  return id - start <= page - 8 ? id : start + offsetof(ElfW(Ehdr), e_shoff);
}

/// Its variables that have an initial value other than 0.
inline address_range initialised_variables(const loaded_module& module) noexcept {
  const dl_phdr_info info = headers_of(module);
  address_range found{}, constants{};
  for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
    const program_header& each = info.dlpi_phdr[i];
    const address_range range = range_of(info, each);
    if (each.p_type == PT_GNU_RELRO) constants = range;
    if (each.p_type == PT_LOAD && (each.p_flags & PF_W) != 0 && each.p_filesz != 0)
      found = {range.begin, range.begin + each.p_filesz};
  }
  if (constants.contains(found.begin)) found.begin = constants.end;
  return found;
}

/// Lists the segments of the modules that were loaded with the program, which can never be unloaded. They come first in
/// the loader's list, up to the last one that another of them needs.
inline void list_permanent_modules(page_vector<address_range>& ranges) noexcept {
  constexpr std::uintptr_t narrowest_module = 8192;
  page_vector<const char*> needed;
  std::size_t modules = 0, permanent = 1, segments = 0;
  bool has_met_needed = false;
  const auto cross_off = [&](const dl_phdr_info& info) {
    const std::string_view path = info.dlpi_name;
    const std::size_t before = needed.size();
    const auto is_this = [&](const char* name) {
      return contains(path, "/") && (name == path || name == base_name(path));
    };
    needed.resize(static_cast<std::size_t>(std::remove_if(needed.begin(), needed.end(), is_this) - needed.begin()));
    return needed.size() != before;
  };
  for_each_module([&](const dl_phdr_info& info) {
    ++modules;
    for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
      if (info.dlpi_phdr[i].p_type != PT_LOAD) continue;
      const address_range range = range_of(info, info.dlpi_phdr[i]);
      if (ranges.size() > segments && range.begin - ranges.end()[-1].end <= narrowest_module) {
        ranges.end()[-1].end = range.end;
      } else {
        ranges.push_back(range);
      }
    }
    const bool is_needed = cross_off(info);
    // What comes before the first that is needed has been preloaded.
    has_met_needed = has_met_needed || is_needed;
    if (is_needed || (!has_met_needed && !needed.empty())) permanent = modules;
    if (permanent == modules) segments = ranges.size();
    for (unsigned i = 0; i < info.dlpi_phnum && permanent == modules; ++i) {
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
      std::size_t index = 0;
      for_each_module([&](const dl_phdr_info& earlier) {
        cross_off(earlier);
        return ++index == permanent;
      });
    }
    return false;
  });
  ranges.resize(segments);  // Without memory for `needed`, too few count.
}

inline void list_static_areas(page_vector<static_area>& areas) noexcept {
  for_each_module([&](const dl_phdr_info& info) {
    for (unsigned i = 0; i < info.dlpi_phnum; ++i) {
      const program_header& header = info.dlpi_phdr[i];
      const std::uintptr_t local = address_of(info.dlpi_tls_data);
      if (header.p_type == PT_LOAD && (header.p_flags & PF_W) != 0) {
        areas.push_back(
            {range_of(info, header), info.dlpi_addr, name_of(info), false, header.p_offset, header.p_filesz});
      } else if (header.p_type == PT_TLS && local != 0) {
        areas.push_back({{local, local + header.p_memsz}, info.dlpi_addr, name_of(info), true});
      }
    }
    return false;
  });
}

/// Whether the program itself, or else any module, has a note of tenure's whose type is `wanted`.
template <class Wanted>
bool has_note(Wanted wanted, bool program_only = false) noexcept {
  bool found = false;
  for_each_module([&](const dl_phdr_info& info) {
    found = find_note(info, "tenure", wanted) != 0;
    return found || program_only;
  });
  return found;
}

TENURE_DETAIL_CLOSE
