// Tells the registry about a subject: a small value whose `describe()` gives its resource.
// With tracking off these do nothing, and no name or record is even instantiated.
#pragma once

#include <cstdint>
#include <tenure/detail/registry/events.hpp>

namespace tenure::detail {

inline std::uint64_t number_of(const volatile void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address);
}

template <class Subject>
TENURE_DETAIL_BY_MODE void note_acquired([[maybe_unused]] const Subject& subject) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) {
    on_acquire(subject.describe());
    TENURE_DETAIL_KEEP_FRAME();
  }
}
template <class Subject>
TENURE_DETAIL_BY_MODE release_ticket note_released([[maybe_unused]] const Subject& subject) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) return on_release(subject.describe());
  return {};
}
template <class Subject>
TENURE_DETAIL_BY_MODE release_ticket note_disowned([[maybe_unused]] const Subject& subject) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) return on_disown(subject.describe());
  return {};
}
template <class Subject>
TENURE_DETAIL_BY_MODE void note_restored([[maybe_unused]] const Subject& subject,
                                         [[maybe_unused]] const release_ticket& ticket) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) on_restore(subject.describe(), ticket);
}
template <class Subject>
TENURE_DETAIL_BY_MODE void note_moved([[maybe_unused]] const Subject& subject,
                                      [[maybe_unused]] const void* destination) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) on_move(subject.describe(), destination);
}
template <class Subject>
TENURE_DETAIL_BY_MODE void note_misuse([[maybe_unused]] const Subject& subject,
                                       [[maybe_unused]] const char* what) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) on_misuse(subject.describe(), what);
}
template <class Subject>
TENURE_DETAIL_BY_MODE bool failure_is_planned([[maybe_unused]] const Subject& subject) noexcept {
  if constexpr (TENURE_DETAIL_TRACKS) return should_fail(subject.type());
  return false;
}

}  // namespace tenure::detail
