// What tenure::gtest adds to a program. It is compiled with that program's standard, flags and copy of the framework.

#ifdef TENURE_FRAMEWORK_HEADER
#include TENURE_FRAMEWORK_HEADER
#endif

#include <tenure/gtest.hpp>

// The link asks for this, or a static library would keep the file to itself.
extern "C" TENURE_DETAIL_PER_MODULE void tenure_links_gtest();
TENURE_DETAIL_MERGEABLE void tenure_links_gtest() {}
