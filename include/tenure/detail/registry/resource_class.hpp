// The sorts of thing that can be live. Users include <tenure/report.hpp>.
#pragma once

#include <cstdint>
#include <tenure/detail/base/config.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// All but `wrapped` need whole-process tracking. `key` is also for a child process, a timer and the like.
enum class resource_class : std::uint8_t { wrapped, heap, mapping, descriptor, stream, thread, key };

TENURE_DETAIL_END_NAMESPACE
