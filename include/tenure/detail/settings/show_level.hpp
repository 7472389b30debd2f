// The one setting that the text of a report needs even with tracking off.
#pragma once

#include <cstdint>
#include <tenure/detail/base/config.hpp>

TENURE_DETAIL_OPEN(detail)

/// How much a report holds besides what fails.
enum class show_level : std::uint8_t { failing, listed, reachable };

TENURE_DETAIL_CLOSE
