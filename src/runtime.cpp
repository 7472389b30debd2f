// The runtime, as the build systems compile it. It is in an archive, so only a tracked file takes it into a program.
#undef TENURE_TRACK
#undef TENURE_DETAIL_TRACK_DEFAULT
#define TENURE_DETAIL_TRACK_DEFAULT 1
#define TENURE_DETAIL_NO_MODE_NOTE
#ifndef TENURE_SEPARATE_COMPILATION
#define TENURE_SEPARATE_COMPILATION
#endif

#include "boost_names.hpp"

// After Boost has its settings.
#include <tenure/implementation.hpp>
