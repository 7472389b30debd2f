// Include in exactly one source file of a program that defines TENURE_SEPARATE_COMPILATION everywhere.
#pragma once

#include <tenure/detail/base/config.hpp>
#include <tenure/detail/report/report.ipp>

#if TENURE_TRACK
#include <tenure/detail/check/budget.ipp>
#include <tenure/detail/check/configured_text.ipp>
#include <tenure/detail/check/leak_check.ipp>
#include <tenure/detail/check/options.ipp>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/check/snapshot.ipp>
#include <tenure/detail/fail_each/fail_each.ipp>
#include <tenure/detail/growth/growth.ipp>
#include <tenure/detail/record/recorder.ipp>
#endif
