// Include in one source file to track the whole process: malloc and new, descriptors, streams, mappings, threads,
// thread-specific keys, child processes, timers and the like. With tracking off it does nothing.
#pragma once

#include <climits>  // Defines __GLIBC__, where that is the C library.
#include <tenure/detail/check/tracking.hpp>

#if TENURE_TRACK && defined(__GLIBC__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#include <tenure/detail/process/hot_paths.hpp>
#include <tenure/detail/process/report_on_signal.hpp>
#include <tenure/detail/process/start.hpp>
#if TENURE_DETAIL_INLINE_RUNTIME && __has_include(<tenure/recorder.hpp>)
#include <tenure/recorder.hpp>
#endif
#elif TENURE_TRACK
#include <tenure/detail/os/exit.hpp>
#include <tenure/detail/registry/events.hpp>
#pragma message("tenure tracks the whole process only on Linux with glibc, on x86-64 or AArch64")
TENURE_DETAIL_OPEN(detail)
TENURE_DETAIL_PER_MODULE inline const at_start_up unsupported_system{
    [] { stand_down("it needs Linux with glibc, on x86-64 or AArch64"); }};
TENURE_DETAIL_CLOSE
#endif
