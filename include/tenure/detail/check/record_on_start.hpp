// Makes the `record` setting work. Only the headers that track memory include it, since it adds to the compile time.
#pragma once

#include <tenure/detail/base/config.hpp>

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/recorder.hpp>
#endif
