// The library that `tenure run` preloads.
#define TENURE_DETAIL_NO_MODE_NOTE

#include "../src/boost_back_end.hpp"

// After Boost has its settings.
#include <tenure/process.hpp>
#if __has_include(<boost/stacktrace/frame.hpp>)
#include <tenure/detail/symbols/boost_names.ipp>
#endif
