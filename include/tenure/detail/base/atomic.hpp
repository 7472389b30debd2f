// Atomic access to plain integers and pointers. Unlike std::atomic, these work on zeroed pages that no constructor has
// touched, and cost one instruction in an unoptimised build.
#pragma once

#include <cstdint>
#include <tenure/detail/base/config.hpp>

#if !TENURE_DETAIL_GNU
#include <atomic>
#endif

// g++ can optimise one function of an unoptimised file.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__OPTIMIZE__)
#define TENURE_DETAIL_OPTIMISED __attribute__((optimize("O2")))
#else
#define TENURE_DETAIL_OPTIMISED
#endif

TENURE_DETAIL_OPEN(detail)

template <class T>
struct same_type {
  using type = T;
};
template <class T>
using exactly = typename same_type<T>::type;

#if TENURE_DETAIL_GNU
template <class T>
using atomic_place = T;

template <class T>
TENURE_DETAIL_INLINED T load_relaxed(const T& place) noexcept {
  return __atomic_load_n(&place, __ATOMIC_RELAXED);
}
template <class T>
TENURE_DETAIL_INLINED T load_acquire(const T& place) noexcept {
  return __atomic_load_n(&place, __ATOMIC_ACQUIRE);
}
template <class T>
TENURE_DETAIL_INLINED void store_relaxed(T& place, exactly<T> value) noexcept {
  __atomic_store_n(&place, value, __ATOMIC_RELAXED);
}
template <class T>
TENURE_DETAIL_INLINED void store_release(T& place, exactly<T> value) noexcept {
  __atomic_store_n(&place, value, __ATOMIC_RELEASE);
}

/// Returns the new value.
template <class T>
TENURE_DETAIL_INLINED T add_atomically(T& place, exactly<T> step) noexcept {
  return __atomic_add_fetch(&place, step, __ATOMIC_ACQ_REL);
}
template <class T>
TENURE_DETAIL_INLINED T exchange_atomically(T& place, exactly<T> value) noexcept {
  return __atomic_exchange_n(&place, value, __ATOMIC_ACQ_REL);
}

/// Stores `value` if `place` still holds `expected`.
template <class T>
TENURE_DETAIL_INLINED bool replace_if(T& place, exactly<T> expected, exactly<T> value) noexcept {
  return __atomic_compare_exchange_n(&place, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

template <class T>
void raise_to(T& place, exactly<T> value) noexcept {
  for (T seen = load_relaxed(place); seen < value && !replace_if(place, seen, value);) seen = load_relaxed(place);
}

#else
// The little that works with tracking off.
template <class T>
using atomic_place = std::atomic<T>;
template <class T>
T load_acquire(const std::atomic<T>& place) noexcept {
  return place;
}
template <class T>
T exchange_atomically(std::atomic<T>& place, exactly<T> value) noexcept {
  return place.exchange(value);
}
#endif

TENURE_DETAIL_CLOSE
