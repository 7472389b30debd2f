/* tenure for C: tracks resources by name, keeps them on purpose, and checks a scope. With tracking off each call only
   evaluates its arguments. Link the CMake target or the Meson dependency, or include this header in one C++ file. */
#pragma once

#include <stddef.h>
#include <tenure/detail/base/mode_note.h>

/* NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg): this is C. */

/** As tenure::verdict. */
typedef enum tenure_verdict { TENURE_CLEAN, TENURE_FAILED, TENURE_INCOMPLETE, TENURE_NOT_CHECKED } tenure_verdict;

/** What tenure_begin_scope returns, to be passed to tenure_end_scope once. */
typedef unsigned long long tenure_scope;

#if TENURE_TRACK
#ifdef __cplusplus
#define TENURE_DETAIL_C extern "C"
#else
#define TENURE_DETAIL_C extern
#endif

/** Call after acquiring. The resource is a leak until it is untracked. A null one is ignored, and `name` is copied.
    `bytes` is its size, or 0. Tracking one that is tracked under this name is misuse. */
TENURE_DETAIL_C void tenure_track(const char* name, const void* resource, size_t bytes);

/** Call before releasing, with the name that it was tracked under. Anything else is misuse. */
TENURE_DETAIL_C void tenure_untrack(const char* name, const void* resource);

/** Marks a tracked resource or a block, and all that it holds, as never released on purpose. */
TENURE_DETAIL_C void tenure_keep(const void* resource);

/** The same three, for a resource that is a number. */
TENURE_DETAIL_C void tenure_track_number(const char* name, long long number);
TENURE_DETAIL_C void tenure_untrack_number(const char* name, long long number);
TENURE_DETAIL_C void tenure_keep_number(const char* name, long long number);

/** Watches all that any thread acquires from now on. Scopes nest. */
TENURE_DETAIL_C tenure_scope tenure_begin_scope(void);

/** Checks what is left. A failure is printed and makes the exit status 23, or fails the running test. */
TENURE_DETAIL_C tenure_verdict tenure_end_scope(tenure_scope scope);

#else
#define tenure_track(name, resource, bytes) ((void)(name), (void)(resource), (void)(bytes))
#define tenure_untrack(name, resource) ((void)(name), (void)(resource))
#define tenure_keep(resource) ((void)(resource))
#define tenure_track_number(name, number) ((void)(name), (void)(number))
#define tenure_untrack_number(name, number) ((void)(name), (void)(number))
#define tenure_keep_number(name, number) ((void)(name), (void)(number))
#define tenure_begin_scope() 0ULL
/* A function, since the compiler would warn of a constant that is ignored. */
TENURE_DETAIL_C_INLINE tenure_verdict tenure_end_scope(tenure_scope scope) {
  (void)scope;
  return TENURE_NOT_CHECKED;
}
#endif

/* NOLINTEND(modernize-use-using, modernize-redundant-void-arg) */

#if defined(__cplusplus) && TENURE_TRACK
#include <tenure/detail/base/config.hpp>
#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/c_interface.ipp>
#endif
#endif
