// The runtime. The CMake targets and Meson's dependencies compile it for you. Without them, define
// TENURE_SEPARATE_COMPILATION everywhere, and include this in one source file.
#pragma once

#include <tenure/detail/report/report.ipp>

#if TENURE_TRACK
#include <tenure/detail/check/budget.ipp>
#include <tenure/detail/check/c_interface.ipp>
#include <tenure/detail/check/leak_check.ipp>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/check/snapshot.ipp>
#if __has_include(<tenure/detail/fail_each/fail_each.ipp>)
#include <tenure/detail/fail_each/fail_each.ipp>
#endif
#if __has_include(<tenure/detail/frameworks/test_run.ipp>)
#include <tenure/detail/frameworks/test_run.ipp>
#endif
#if __has_include(<tenure/detail/growth/growth.ipp>)
#include <tenure/detail/growth/growth.ipp>
#endif
#if __has_include(<tenure/detail/record/recorder.ipp>)
#include <tenure/detail/record/recorder.ipp>
#endif
#endif
