// The program and its shared libraries, as they are loaded now.
#pragma once

#include <tenure/detail/os/pages.hpp>
#include <tenure/detail/os/surroundings.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// The types of tenure's ELF notes. A registry's is 2 plus its layout, so that no other version takes it for its own.
enum : unsigned { tracked_memory = 0, untracked_file = 1, tracked_file = 2, registry_note = 2 + TENURE_DETAIL_LAYOUT };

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
  bool per_thread;                                // The calling thread's copy of its thread-local variables.
  std::uint64_t file_offset = 0, file_bytes = 0;  // Of the initial values, which the first of them have.
};

/// A path that still leads to the module after a change of directory.
inline void module_path(const loaded_module& module, char* path, std::size_t size) noexcept {
  const errno_keeper keep_errno;
#ifdef _WIN32
  path[GetModuleFileNameA(pointer_to<HINSTANCE__>(module.range.begin), path, static_cast<DWORD>(size - 1))] = '\0';
#else
  const std::string_view name = module.name;
  const bool is_relative = !host::is_absolute(name) && contains(name, "/");
  std::size_t used = name.empty()  ? host::executable(path, size - 1U).size()
                     : is_relative ? host::working_folder(path, size - 2U).size()
                                   : 0;
  if (is_relative && used != 0) path[used++] = '/';
  path[used + name.copy(path + used, size - 1 - used)] = '\0';
#endif
}

TENURE_DETAIL_CLOSE

#ifdef __ELF__
#include <tenure/detail/os/modules_elf.hpp>
#else
#include <tenure/detail/os/modules_other.hpp>
#endif
