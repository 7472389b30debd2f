/* Whether this source file is tracked. It is plain C, for <tenure/tenure.h>. */
#pragma once

#define TENURE_VERSION "0.1.0"

#if defined(__GNUC__) && !defined(_MSC_VER) && !defined(TENURE_DETAIL_NO_EXTENSIONS)
#define TENURE_DETAIL_GNU 1
#define TENURE_DETAIL_C_INLINE static __inline__ __attribute__((always_inline, unused))
#else
#define TENURE_DETAIL_GNU 0
#define TENURE_DETAIL_C_INLINE static inline
#endif

#if !TENURE_DETAIL_GNU || defined(__ANDROID__) || \
    !(defined(__linux__) || defined(__APPLE__) || defined(__FreeBSD__) || defined(__MINGW32__))
#define TENURE_DETAIL_CAN_TRACK 0
#else
#define TENURE_DETAIL_CAN_TRACK 1
#endif

/* A build system may have set the default. Meson's and Debian's release builds define no NDEBUG, so optimisation also
   means "off". */
#if !defined(TENURE_DETAIL_TRACK_DEFAULT) && (defined(NDEBUG) || defined(__OPTIMIZE__))
#define TENURE_DETAIL_TRACK_DEFAULT 0
#elif !defined(TENURE_DETAIL_TRACK_DEFAULT)
#define TENURE_DETAIL_TRACK_DEFAULT 1
#endif

#if defined(TENURE_TRACK)
#if TENURE_TRACK && !TENURE_DETAIL_CAN_TRACK
#error "TENURE_TRACK=1 needs g++ or clang, on Linux, macOS, FreeBSD or MinGW: leave it unset here"
#endif
#elif TENURE_DETAIL_TRACK_DEFAULT && TENURE_DETAIL_CAN_TRACK
#define TENURE_TRACK 1
#else
#define TENURE_TRACK 0
#if TENURE_DETAIL_TRACK_DEFAULT
#pragma message("tenure cannot track resources on this platform, so tracking is off; TENURE_TRACK=0 hides this message")
#endif
#endif

/* An ELF note that tenure owns. The arguments are assembly. */
#define TENURE_DETAIL_NOTE(type, size, payload)                                        \
  __asm__(".pushsection .note.tenure,\"a\",%note\n.balign 4\n.long 7, " size ", " type \
          "\n.asciz \"tenure\"\n.balign 4\n" payload ".popsection\n")
