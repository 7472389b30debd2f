// Tells a budget that the program has tracked memory, even before any is allocated.
#pragma once

#include <tenure/detail/base/config.hpp>

#ifndef __ELF__
TENURE_DETAIL_OPEN(detail)

TENURE_DETAIL_PER_MODULE inline bool has_tracked_memory = false;

/// Each instance is initialised when its module is loaded.
template <class>
TENURE_DETAIL_PER_MODULE inline const bool notes_tracked_memory = (has_tracked_memory = true);

TENURE_DETAIL_CLOSE
#endif

// It goes in a template that tracks memory and takes one of its parameters, so that including a header is not enough.
#if !TENURE_TRACK
#define TENURE_DETAIL_NOTE_TRACKED_MEMORY(parameter)
#elif defined(__ELF__)
#define TENURE_DETAIL_NOTE_TRACKED_MEMORY(parameter) TENURE_DETAIL_NOTE("0", "0", "")
#else
#define TENURE_DETAIL_NOTE_TRACKED_MEMORY(parameter) static_cast<void>(&notes_tracked_memory<parameter>)
#endif
