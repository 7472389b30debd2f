// How the processes of a run tell the waiting command what became of their checks. The ledger is a file that each maps
// as it starts, so it takes no descriptor and outlasts setuid, chroot and fork. Nothing here locks or allocates.
#pragma once

#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/os/system.hpp>

namespace tenure::tool {

struct ledger {
  enum stage : unsigned {
    unused,
    awaited,    ///< Is being started, and will take this entry over.
    running,    ///< Owes a check. It stays so if it is killed.
    unchecked,  ///< Had no complete check, or can have none.
    failed,
  };

  /// One started program. A clean check gives the entry back.
  struct entry {
    unsigned now;  ///< A stage.
    int process;   ///< 0 while it is not known.
    char name[24];

    void set(stage next) noexcept { detail::store_release(now, next); }
    bool change(stage from, stage to) noexcept { return detail::replace_if(now, from, to); }
    void describe(int id, std::string_view path) noexcept {
      process = id;
      name[detail::base_name(path).copy(name, sizeof name - 1)] = '\0';
    }
  };

  static constexpr unsigned capacity = 4000;
  static constexpr const char* file_name = "/ledger";
  /// Beside the ledger, the report of the first child that failed, when all processes share one --json path.
  static constexpr const char* child_report_name = "/child.json";

  bool overflowed;  ///< Some program found no entry, so nothing is known of it unless it failed.
  int first_failed_child;
  entry entries[capacity];  ///< The first is for the program that the command started.

  entry& program() noexcept { return entries[0]; }

  /// Null if the ledger is full.
  entry* add(stage now, int process, std::string_view path) noexcept {
    for (entry* each = entries + 1; each != entries + capacity; ++each) {
      if (!each->change(unused, now)) continue;
      each->describe(process, path);
      return each;
    }
    detail::store_release(overflowed, true);
    return nullptr;
  }

  /// Null if the file is gone or out of reach.
  static ledger* map(const char* path) noexcept {
    using detail::system_call;
    const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    const bool is_whole = system_call(SYS_lseek, file, 0, SEEK_END) == sizeof(ledger);
    const long pages =
        is_whole ? system_call(SYS_mmap, 0, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : -1;
    system_call(SYS_close, file);
    return pages < 0 ? nullptr : detail::pointer_to<ledger>(static_cast<std::uintptr_t>(pages));
  }
};

}  // namespace tenure::tool
