// All of tenure but the test adapters, the ready-made kinds, boost.hpp, implementation.hpp, pmr.hpp and process.hpp.
#pragma once

#include <tenure/allocator.hpp>
#include <tenure/budget.hpp>
#include <tenure/counted.hpp>
#include <tenure/guard.hpp>
#include <tenure/handle.hpp>
#include <tenure/keep.hpp>
#include <tenure/leak_check.hpp>
#include <tenure/options.hpp>
#include <tenure/owner.hpp>
#include <tenure/reference.hpp>
#include <tenure/report.hpp>
#include <tenure/snapshot.hpp>
#include <tenure/track.hpp>

// A copy of tenure may leave out any of these, and growth.hpp, which snapshot.hpp brings.
#if __has_include(<tenure/fail_each.hpp>)
#include <tenure/fail_each.hpp>
#endif
#if __has_include(<tenure/recorder.hpp>)
#include <tenure/recorder.hpp>
#endif
