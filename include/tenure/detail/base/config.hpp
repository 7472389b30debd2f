// How the runtime is compiled, and the namespace that all of tenure is in.
#pragma once

#include <cstddef>  // Defines libstdc++'s switches.
#include <tenure/detail/base/compiler.hpp>

// Modules share a registry and code only if they agree in this number. Raise it when a release changes either.
#define TENURE_DETAIL_LAYOUT 2

// Two of libstdc++'s switches change the layout of a report. A file with one of them may differ in that from the
// runtime that its build system has compiled, so a C++17 file then compiles its own, unless it asks not to.
#if defined(_GLIBCXX_DEBUG)
#define TENURE_DETAIL_NAMESPACE TENURE_DETAIL_PASTE(debug_containers_v, TENURE_DETAIL_LAYOUT)
#elif defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#define TENURE_DETAIL_NAMESPACE TENURE_DETAIL_PASTE(old_strings_v, TENURE_DETAIL_LAYOUT)
#else
#define TENURE_DETAIL_NAMESPACE TENURE_DETAIL_PASTE(tenure_v, TENURE_DETAIL_LAYOUT)
#define TENURE_DETAIL_USUAL_CONTAINERS
#endif

#if __has_include(<tenure_runtime_is_linked.h>)
#include <tenure_runtime_is_linked.h>
#endif
#if TENURE_TRACK && defined(TENURE_DETAIL_RUNTIME_LINKED) && !defined(TENURE_SEPARATE_COMPILATION) && \
    (defined(TENURE_DETAIL_USUAL_CONTAINERS) || __cplusplus < 201703L)
#define TENURE_SEPARATE_COMPILATION
#endif

// The first two enclose names of `tenure`, and the others those of a namespace inside it.
// clang-format off
#define TENURE_DETAIL_BEGIN_NAMESPACE namespace tenure { inline namespace TENURE_DETAIL_NAMESPACE {
#define TENURE_DETAIL_END_NAMESPACE } }
#define TENURE_DETAIL_OPEN(inner) TENURE_DETAIL_BEGIN_NAMESPACE namespace inner {
#define TENURE_DETAIL_CLOSE } } }
// clang-format on

// TENURE_DETAIL_API marks the definition, in an .ipp, of what a .hpp declares. A header includes its .ipp when
// TENURE_DETAIL_INLINE_RUNTIME is 1, and <tenure/implementation.hpp> includes them all.
#ifdef TENURE_SEPARATE_COMPILATION
#define TENURE_DETAIL_API TENURE_DETAIL_MERGEABLE
#define TENURE_DETAIL_INLINE_RUNTIME 0
#else
#define TENURE_DETAIL_API inline
#define TENURE_DETAIL_INLINE_RUNTIME TENURE_TRACK
#endif

// TENURE_DETAIL_BY_MODE gives a function whose body depends on the mode a different symbol in each, so a mixed build
// keeps both. TENURE_DETAIL_IF_TRACKED makes a call into the runtime, or with tracking off gives an empty result.
#if TENURE_TRACK
#define TENURE_DETAIL_BY_MODE __attribute__((abi_tag("tracked")))
#define TENURE_DETAIL_IF_TRACKED(...) __VA_ARGS__
#else
#define TENURE_DETAIL_BY_MODE
#define TENURE_DETAIL_IF_TRACKED(...) decltype(__VA_ARGS__)()
#endif
