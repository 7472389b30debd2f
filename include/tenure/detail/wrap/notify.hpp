// Tells the registry about a subject: a small value whose `describe()` gives its resource.
// With tracking off these do nothing, and no name or record is even instantiated.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>

namespace tenure::detail {

inline std::uint64_t number_of(const volatile void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address);
}

#if TENURE_TRACK

template <class Subject>
TENURE_DETAIL_BY_MODE void note_acquired(const Subject& subject) noexcept {
  on_acquire(subject.describe());
  TENURE_DETAIL_KEEP_FRAME();
}

template <class Subject>
TENURE_DETAIL_BY_MODE release_ticket note_released(const Subject& subject) noexcept {
  return on_release(subject.describe());
}

template <class Subject>
TENURE_DETAIL_BY_MODE release_ticket note_disowned(const Subject& subject) noexcept {
  return on_disown(subject.describe());
}

template <class Subject>
TENURE_DETAIL_BY_MODE void note_restored(const Subject& subject, const release_ticket& ticket) noexcept {
  on_restore(subject.describe(), ticket);
}

template <class Subject>
TENURE_DETAIL_BY_MODE void note_moved(const Subject& subject, const void* destination) noexcept {
  on_move(subject.describe(), destination);
}

template <class Subject>
TENURE_DETAIL_BY_MODE void note_misuse(const Subject& subject, const char* what) noexcept {
  on_misuse(subject.describe(), what);
}

template <class Subject>
TENURE_DETAIL_BY_MODE bool failure_is_planned(const Subject& subject) noexcept {
  return should_fail(subject.type());
}

#else

template <class Subject>
void note_acquired(const Subject& /*subject*/) noexcept {}

template <class Subject>
release_ticket note_released(const Subject& /*subject*/) noexcept {
  return {};
}

template <class Subject>
release_ticket note_disowned(const Subject& /*subject*/) noexcept {
  return {};
}

template <class Subject>
void note_restored(const Subject& /*subject*/, const release_ticket& /*ticket*/) noexcept {}

template <class Subject>
void note_moved(const Subject& /*subject*/, const void* /*destination*/) noexcept {}

template <class Subject>
void note_misuse(const Subject& /*subject*/, const char* /*what*/) noexcept {}

template <class Subject>
bool failure_is_planned(const Subject& /*subject*/) noexcept {
  return false;
}

#endif

}  // namespace tenure::detail
