// Each source file that uses a wrapper leaves an ELF note with its tracking mode, so a mixed build can be recognised.
#pragma once

#include <tenure/detail/base/config.hpp>

#define TENURE_DETAIL_NOTE(type, size, payload) \
  __asm__(                                      \
      ".pushsection .note.tenure,\"a\",%note\n" \
      ".balign 4\n"                             \
      ".long 7, " #size ", " #type              \
      "\n"                                      \
      ".asciz \"tenure\"\n"                     \
      ".balign 4\n" payload ".popsection\n")

namespace tenure::detail {
enum class note_type : unsigned { untracked_file = 1, tracked_file = 2, registry_slot = 3 };
}  // namespace tenure::detail

#ifdef TENURE_DETAIL_PRELOAD
// The preload library has no wrappers, so its mode does not matter.
#elif defined(__ELF__) && TENURE_TRACK
TENURE_DETAIL_NOTE(2, 0, "");
#elif defined(__ELF__)
TENURE_DETAIL_NOTE(1, 0, "");
#endif
