// What tenure::process adds to a program.
#include <tenure/process.hpp>

// The link asks for this, or a static library would keep the file to itself.
extern "C" TENURE_DETAIL_PER_MODULE void tenure_links_process();
TENURE_DETAIL_MERGEABLE void tenure_links_process() {}

#if TENURE_TRACK
// For needs_process.cpp.
extern "C" TENURE_DETAIL_PER_MODULE void tenure_process_is_tracked();
TENURE_DETAIL_MERGEABLE void tenure_process_is_tracked() {}
#endif
