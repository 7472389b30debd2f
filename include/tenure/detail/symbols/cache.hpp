// What has been found out about each module, kept for the life of the process.
#pragma once

#include <tenure/detail/base/lasting_list.hpp>
#include <tenure/detail/symbols/frame.hpp>
#include <tenure/detail/symbols/symbol_table.hpp>

TENURE_DETAIL_OPEN(detail)

/// The functions at one offset, innermost first, without module or address.
struct named_call {
  named_call* next;
  std::uintptr_t offset;
  call_stack frames;
};

struct named_module {
  named_module(const std::string& file, std::uint64_t file_version) : path(file), version(file_version), table(file) {}

  lasting_list<named_call>& bucket(std::uintptr_t offset) noexcept { return calls[offset % 1021]; }

  const named_call* find(std::uintptr_t offset) noexcept {
    const named_call* each = bucket(offset).first();
    while (each != nullptr && each->offset != offset) each = each->next;
    return each;
  }

  named_module* next = nullptr;
  std::string path;
  std::string real_path = host::resolved(path);
  std::uint64_t version;
  symbol_table table;
  lasting_list<named_call> calls[1021];
};

TENURE_DETAIL_PER_MODULE inline lasting_list<named_module> named_modules;

/// A file that was rebuilt is read again; one that was deleted keeps what is known of it.
inline named_module& names_in(const std::string& path) {
  const std::uint64_t version = host::version_of(path);
  for (named_module* each = named_modules.first(); each != nullptr; each = each->next) {
    if (each->path == path && (each->version == version || version == 0)) return *each;
  }
  return named_modules.add(with_spare_descriptors([&] { return new named_module(path, version); }));
}

TENURE_DETAIL_CLOSE
