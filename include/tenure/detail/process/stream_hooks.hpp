// FILE and DIR. glibc opens and closes their descriptors by internal calls, which no descriptor hook sees.
#pragma once

#include <dirent.h>

#include <tenure/detail/process/descriptor_hooks.hpp>
#include <tenure/detail/process/raw_records.hpp>

TENURE_DETAIL_OPEN(detail)

/// -1 for a stream in memory.
inline int descriptor_of(type_id type, std::uintptr_t stream) noexcept {
  const errno_keeper keep_errno;
  return type == dir_type ? dirfd(pointer_to<DIR>(stream)) : fileno_unlocked(pointer_to<std::FILE>(stream));
}

template <class Real>
TENURE_DETAIL_INLINED long make_stream(hooked_call& call, const origin& from, type_id type, bool adopts, Real real) {
  thread_state* const own = tracked_thread_for(from);
  if (injects_failure(own, call, from, type)) return refuse(adopts ? ENOMEM : EMFILE, 0);
  const long result = real();
  if (own == nullptr || result == 0) return result;
  const auto stream = static_cast<std::uintptr_t>(result);
  const int descriptor = descriptor_of(type, stream);
  const section inside(*own);
  const stack_id stack = capture_call(inside, call, from);
  if (descriptor >= 0 && !adopts) open_descriptor(inside, descriptor, stack);
  add_raw_record(inside, type, stream, stack,
                 [&](record& fresh) { fresh.number = static_cast<std::uint32_t>(descriptor); });
  if (const heap_block block = inside.state().heap.find(stream)) block.set(block_claim::wrapped);
  return result;
}

template <type_id Type, bool Adopts = false>
long opens(hooked_call& call, const origin& from, const any_arguments& with) {
  return make_stream(call, from, Type, Adopts, [&] { return forward(call, with); });
}

template <type_id Type>
long closes(hooked_call& call, const origin& from, const any_arguments& with) {
  thread_state* const own = with.number(0) != 0 ? tracked_thread_for(from) : nullptr;
  if (own == nullptr) return forward(call, with);
  const closing event(call, from, descriptor_of(Type, with.number(0)));
  remove_raw_record(section(*own), Type, with.number(0));
  return event.finish(forward(call, with));
}

TENURE_DETAIL_DEFINE_HOOK(long, fopencookie, void* cookie, const char* mode, cookie_io_functions_t functions) {
  TENURE_DETAIL_FORWARDED static hooked_call call{"fopencookie"};
  const auto real = reinterpret_cast<long (*)(void*, const char*, cookie_io_functions_t)>(call.find());
  return make_stream(call, TENURE_DETAIL_CALLER(), file_type, true, [&] { return real(cookie, mode, functions); });
}

TENURE_DETAIL_GENERIC_HOOK(fopen, opens<file_type>)
TENURE_DETAIL_GENERIC_HOOK(fopen64, opens<file_type>)
TENURE_DETAIL_GENERIC_HOOK(tmpfile, opens<file_type>)
TENURE_DETAIL_GENERIC_HOOK(tmpfile64, opens<file_type>)
TENURE_DETAIL_GENERIC_HOOK(popen, opens<file_type>)
TENURE_DETAIL_GENERIC_HOOK(setmntent, opens<file_type>)
TENURE_DETAIL_GENERIC_HOOK(fdopen, opens<file_type, true>)
TENURE_DETAIL_GENERIC_HOOK(fmemopen, opens<file_type, true>)
TENURE_DETAIL_GENERIC_HOOK(open_memstream, opens<file_type, true>)
TENURE_DETAIL_GENERIC_HOOK(open_wmemstream, opens<file_type, true>)
TENURE_DETAIL_GENERIC_HOOK(opendir, opens<dir_type>)
TENURE_DETAIL_GENERIC_HOOK(fdopendir, opens<dir_type, true>)
TENURE_DETAIL_GENERIC_HOOK(fclose, closes<file_type>)
TENURE_DETAIL_GENERIC_HOOK(pclose, closes<file_type>)
TENURE_DETAIL_GENERIC_HOOK(endmntent, closes<file_type>)
TENURE_DETAIL_GENERIC_HOOK(closedir, closes<dir_type>)

TENURE_DETAIL_CLOSE
