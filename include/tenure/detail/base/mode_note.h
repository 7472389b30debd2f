/* Each source file that uses tenure leaves an ELF note with its tracking mode, so a mixed build can be recognised. */
#pragma once

#include <tenure/detail/base/switches.h>

/* The runtime and the preload library serve files of either mode, so they leave none. */
#if defined(__ELF__) && TENURE_DETAIL_CAN_TRACK && !defined(TENURE_DETAIL_NO_MODE_NOTE)
#if TENURE_TRACK
TENURE_DETAIL_NOTE("2", "0", "");
#else
TENURE_DETAIL_NOTE("1", "0", "");
#endif
#endif
