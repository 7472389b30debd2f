// Stands in a target for tenure::process when that is compiled elsewhere, so that a tracked program cannot link
// without it.
#include <tenure/detail/base/config.hpp>

#if TENURE_TRACK
extern "C" TENURE_DETAIL_PER_MODULE void tenure_process_is_tracked();
__attribute__((constructor)) static void need_process() { tenure_process_is_tracked(); }
#endif
