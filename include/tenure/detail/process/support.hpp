// Where whole-process tracking works.
#pragma once

#include <climits>  // Defines __GLIBC__, where that is the C library.

#if defined(__linux__) && defined(__GLIBC__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define TENURE_DETAIL_PROCESS_SUPPORTED 1
#else
#define TENURE_DETAIL_PROCESS_SUPPORTED 0
#endif
