// Include in one source file to track the whole process: malloc and new, descriptors, streams, mappings, threads and
// thread-specific keys. With tracking off it does nothing.
#pragma once

#include <tenure/detail/check/tracking.hpp>
#include <tenure/detail/process/support.hpp>

#if !TENURE_DETAIL_PROCESS_SUPPORTED
#error "<tenure/process.hpp> needs Linux with glibc on x86-64 or AArch64. Leave it out here: the rest of tenure works."
#elif TENURE_TRACK
#include <tenure/detail/check/record_on_start.hpp>
#include <tenure/detail/process/report_on_signal.hpp>
#include <tenure/detail/process/start.hpp>
#endif
