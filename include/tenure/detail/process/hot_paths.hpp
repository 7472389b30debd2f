// clang cannot optimise one function of an unoptimised file, as g++ can. So the build systems turn optimisation on for
// tenure::process, and this turns it off again for all but what runs on each allocation or for each word of a scan.
// Optimising the rest would take four times as long.
#pragma once

#ifdef TENURE_DETAIL_OPTIMISE_HOT_PATHS
// clang-format off
#pragma clang optimize off
#include <tenure/detail/os/spare_stack.hpp>
#if !TENURE_DETAIL_SANITIZED
#include <tenure/detail/stack/call_sites.hpp>
#pragma clang optimize on
#include <tenure/detail/registry/heap_table.hpp>
#include <tenure/detail/stack/trail.hpp>
#pragma clang optimize off
#include <tenure/detail/check/ending.hpp>
#include <tenure/detail/process/stale_addresses.hpp>
#pragma clang optimize on
#include <tenure/detail/process/marker.hpp>
#include <tenure/detail/process/operator_hooks.hpp>
#include <tenure/detail/process/second_look.hpp>
#pragma clang optimize off
#endif
// clang-format on
#endif
