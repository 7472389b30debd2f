// What tenure::catch2 adds to a program. It is compiled with that program's standard, flags and copy of the framework.

// A build may define these for every file, and only one of the program's own is to act on them.
#undef CATCH_CONFIG_MAIN
#undef CATCH_CONFIG_RUNNER

#ifndef CATCH_CONFIG_EXTERNAL_INTERFACES
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#endif

#ifndef TENURE_DETAIL_CATCH2_BESIDE_TARGET
#define TENURE_DETAIL_CATCH2_BESIDE_TARGET <catch.hpp>
#endif

// A copy in the project comes before the system's.
#if defined(TENURE_FRAMEWORK_HEADER)
#include TENURE_FRAMEWORK_HEADER
#elif __has_include(TENURE_DETAIL_CATCH2_BESIDE_TARGET)
#include TENURE_DETAIL_CATCH2_BESIDE_TARGET
#elif __has_include(<catch_amalgamated.hpp>)
#include <catch_amalgamated.hpp>
#elif __has_include(<catch.hpp>)
#include <catch.hpp>
#endif

#include <tenure/catch2.hpp>

// The link asks for this, or a static library would keep the file to itself.
extern "C" TENURE_DETAIL_PER_MODULE void tenure_links_catch2();
TENURE_DETAIL_MERGEABLE void tenure_links_catch2() {}
