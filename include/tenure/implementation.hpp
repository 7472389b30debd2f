// Include in exactly one source file of a program that defines TENURE_SEPARATE_COMPILATION everywhere.
#pragma once

#include <tenure/detail/check/report.ipp>
#include <tenure/detail/os/config.hpp>

#if TENURE_TRACK
#include <tenure/detail/check/budget.ipp>
#include <tenure/detail/check/configured_text.ipp>
#include <tenure/detail/check/fail_each.ipp>
#include <tenure/detail/check/growth.ipp>
#include <tenure/detail/check/leak_check.ipp>
#include <tenure/detail/check/options.ipp>
#include <tenure/detail/check/recorder.ipp>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/check/snapshot.ipp>
#endif
