// The witness of `tenure run --explain`, without the preload library's hooks and check.
#define TENURE_DETAIL_NO_MODE_NOTE

#include "witness.hpp"
