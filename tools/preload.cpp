// The library that `tenure run` preloads.
#define TENURE_DETAIL_NO_MODE_NOTE
#include <tenure/process.hpp>
