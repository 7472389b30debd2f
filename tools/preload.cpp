// The library that `tenure run` preloads.
#include <tenure/process.hpp>
