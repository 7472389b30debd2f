// Tells the registry about a subject: a small value whose `describe()` gives its resource.
// With tracking off these do nothing, and no name or record is even instantiated.
#pragma once

#include <tenure/detail/registry/events.hpp>

TENURE_DETAIL_OPEN(detail)

inline std::uint64_t number_of(const volatile void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address);
}

template <class Subject>
TENURE_DETAIL_BY_MODE void note_acquired(const Subject& subject) noexcept {
  TENURE_DETAIL_IF_TRACKED(on_acquire(subject.describe()));
  if constexpr (TENURE_TRACK != 0) TENURE_DETAIL_KEEP_FRAME();
}
template <class Subject>
TENURE_DETAIL_BY_MODE release_ticket note_released(const Subject& subject) noexcept {
  return TENURE_DETAIL_IF_TRACKED(on_release(subject.describe()));
}
template <class Subject>
TENURE_DETAIL_BY_MODE release_ticket note_disowned(const Subject& subject) noexcept {
  return TENURE_DETAIL_IF_TRACKED(on_event(verb::disown, subject.describe()));
}
template <class Subject>
TENURE_DETAIL_BY_MODE void note_restored(const Subject& subject, const release_ticket& ticket) noexcept {
  TENURE_DETAIL_IF_TRACKED(on_event(verb::restore, subject.describe(), nullptr, ticket));
}
template <class Subject>
TENURE_DETAIL_BY_MODE void note_moved(const Subject& subject, const void* destination) noexcept {
  TENURE_DETAIL_IF_TRACKED(on_event(verb::move, subject.describe(), destination));
}
template <class Subject>
TENURE_DETAIL_BY_MODE void note_misuse(const Subject& subject, const char* what) noexcept {
  TENURE_DETAIL_IF_TRACKED(on_event(verb::misuse, subject.describe(), nullptr, {}, what));
}
template <class Subject>
TENURE_DETAIL_BY_MODE bool failure_is_planned(const Subject& subject) noexcept {
  return TENURE_DETAIL_IF_TRACKED(should_fail(subject.type()));
}

TENURE_DETAIL_CLOSE
