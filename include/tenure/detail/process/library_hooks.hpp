// dlopen and dlclose. No hook sees what dlopen returns, so a record is filed under the name that was asked for, and
// the loader's list says later whether that was loaded.
#pragma once

#include <tenure/detail/process/object_records.hpp>
#include <tenure/detail/process/tail_hooks.hpp>

TENURE_DETAIL_OPEN(detail)

/// Calls `visit(name)` for each name by which the library was asked for, until that returns true. They follow the
/// public part of glibc's link_map, where they have been since 2.4.
template <class Visit>
TENURE_DETAIL_UNINSTRUMENTED bool any_name_of(const link_map& library, Visit visit) noexcept {
  struct other_name {
    const char* text;
    const other_name* next;
  };
  struct whole_map {
    link_map shown;
    const link_map* itself;
    long name_space;
    const other_name* names;
  };
  const auto& whole = reinterpret_cast<const whole_map&>(library);
  if (visit(library.l_name)) return true;
  for (const other_name* each = whole.itself == &library ? whole.names : nullptr; each != nullptr; each = each->next) {
    if (visit(each->text)) return true;
  }
  return false;
}

/// The first loaded library that is `wanted`, which runs under the loader's lock; or null.
template <class Wanted>
const link_map* find_library(Wanted wanted) noexcept {
  const sanitizer::looking_away unseen;
  const link_map* found = nullptr;
  for_each_module([&](const dl_phdr_info&) {
    for (found = _r_debug.r_map; found != nullptr && !wanted(*found);) found = found->l_next;
    return true;
  });
  return found;
}

inline bool library_exists(system_object& asked, object_probe& /*probe*/) noexcept {
  const auto is_it = [&](const char* name) { return hash_of(name) == asked.key; };
  asked.value = address_of(find_library([&](const link_map& each) { return any_name_of(each, is_it); }));
  return asked.value != 0;
}

TENURE_DETAIL_PER_MODULE inline constexpr object_kind library_handles{
    "library handle", object_kind::held::as_shared_pointer, 0, library_exists};

inline void note_opening(hooked_call& call, const origin& from, const char* name, int flags) noexcept {
  thread_state* const own = load_acquire(hooks_stage) == tracking ? tracked_thread_for(from) : nullptr;
  // The program itself, and what can never be unloaded, need no dlclose.
  if (own == nullptr || own->busy || name == nullptr || *name == '\0' || (flags & RTLD_NODELETE) != 0) return;
  const errno_keeper keep_errno;
  review_now_and_then<library_handles>(from);
  system_object made{hash_of(name)};
  object_probe unused;
  if (!library_exists(made, unused)) {
    while (forget_object(library_handles, from, made.key)) {  // Earlier calls that failed.
    }
    if ((flags & RTLD_NOLOAD) != 0) return;
  }
  // This is how programs find a symbol of a library that they are linked with.
  if ((flags & RTLD_NOLOAD) != 0 &&
      own->home->stacks.modules().is_permanent(address_of(pointer_to<link_map>(made.value)->l_ld)))
    return;
  made.detail = section(*own).state().intern(name);
  note_object(library_handles, call, from, made);
}

TENURE_DETAIL_TAIL_HOOK(dlopen) {
  TENURE_DETAIL_FORWARDED static hooked_call call{"dlopen"};
  if (is_sanitizers_call(pc)) return call.real != nullptr ? call.real : next_definition(call.name);
  note_opening(call, {pc, sp, fp}, pointer_to<char>(static_cast<std::uintptr_t>(a)), static_cast<int>(b));
  return call.find();
}

inline long on_dlclose(hooked_call& call, const origin& from, const any_arguments& with) {
  std::uint64_t keys[8];
  std::size_t count = 0;
  const auto take = [&](const char* name) {
    keys[count++] = hash_of(name);
    return count == std::size(keys);
  };
  find_library([&](const link_map& each) { return address_of(&each) == with.number(0) && any_name_of(each, take); });
  // Of several names the newest record goes, as it does under one.
  thread_state* const own = tracked_thread_for(from);
  std::uint64_t newest = 0, newest_key = 0;
  for (std::size_t i = 0; own != nullptr && i < count; ++i) {
    change_raw_record(section(*own), own->home->types.of(library_handles), keys[i], [&](const record& each) {
      const std::uint64_t epoch = own->home->cohorts[each.cohort].epoch;
      if (epoch > newest) newest_key = keys[i];
      newest = std::max(newest, epoch);
      return false;
    });
  }
  if (newest != 0) forget_object(library_handles, from, newest_key);
  return forward(call, with);
}

TENURE_DETAIL_YIELDING_HOOK(dlclose, on_dlclose)

TENURE_DETAIL_CLOSE
