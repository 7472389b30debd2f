// Keeps the old root in reserve when the program calls chroot, and from being closed with a range of descriptors.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

/// The path of the module at `address` without symbolic links, in `to`; or that of its folder.
template <std::size_t Room>
void note_module_path(std::uintptr_t address, bool folder, char (&to)[Room]) {
  loaded_module module{};
  if (!find_module(address, module)) return;
  const std::string path = host::resolved(module.name);
  path.copy(to, std::min(Room - 1, folder ? path.rfind('/') : path.size()));
}

inline void keep_old_root(thread_state& own) {
  old_root& root = own.home->root;
  const proc_file opened("/");
  struct stat folder {};
  if (opened.descriptor() < 0 || fstat(static_cast<int>(opened.descriptor()), &folder) != 0) return;
  long kept = -1;
  // Out of the program's way, and below the copy of stderr.
  for (rlim_t number = std::min<rlim_t>(stand_in::descriptor_limit(), 512) - 2; kept < 0 && number > 2; number /= 2)
    kept = system_call(SYS_fcntl, opened.descriptor(), F_DUPFD_CLOEXEC, number);
  if (kept < 0) return;
  set_descriptor(section(own), static_cast<int>(kept), raw_entry::make(0, own_cohort, 0));
  note_module_path(runtime.loader_code.begin, false, root.loader);
  note_module_path(runtime.libc.begin, true, root.libraries);
  root.device = folder.st_dev;
  root.inode = folder.st_ino;
  store_release(root.descriptor, static_cast<int>(kept));
}

inline long on_chroot(hooked_call& call, const origin& from, const any_arguments& with) {
  thread_state* const own = tracked_thread_for(from);
  if (own != nullptr && own->home->root.descriptor == 0) as_internal_work([&] { keep_old_root(*own); });
  return forward(call, with);
}

inline long on_close_range(hooked_call& call, const origin&, const any_arguments& with) {
  const long root = old_root_descriptor(), first = static_cast<unsigned>(with.at[0]),
             last = static_cast<unsigned>(with.at[1]);
  if (root < first || root > last) return forward(call, with);
  const int result = root == first ? 0 : static_cast<int>(forward(call, {{first, root - 1, with.at[2]}}));
  return result != 0 || root == last ? result : forward(call, {{root + 1, last, with.at[2]}});
}

inline long on_closefrom(hooked_call& call, const origin&, const any_arguments& with) {
  const int root = old_root_descriptor(), first = std::max(with.integer(0), 0);
  if (root < first) return forward(call, with);
  stand_in::close_between(static_cast<unsigned>(first), static_cast<unsigned>(root - 1));
  return forward(call, {{root + 1}});
}

TENURE_DETAIL_YIELDING_HOOK(chroot, on_chroot)
#if __GLIBC_PREREQ(2, 34)  // Before, a program that asks for these weakly must not find them.
TENURE_DETAIL_YIELDING_HOOK(close_range, on_close_range)
TENURE_DETAIL_YIELDING_HOOK(closefrom, on_closefrom)
#endif

TENURE_DETAIL_CLOSE
