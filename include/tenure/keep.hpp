// Marks what is never released on purpose, so that no leak check reports it. check_growth still does, if it grows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/detail/registry/events.hpp>
#include <type_traits>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Keeps the `bytes` at `address`: the block that they are in, the wrappers in them, and all that those hold, now or
/// later.
template <class T>
TENURE_DETAIL_BY_MODE void keep(T* address, std::size_t bytes) noexcept {
  TENURE_DETAIL_IF_TRACKED(detail::keep_object(reinterpret_cast<std::uintptr_t>(address), bytes));
}

namespace detail {
template <class T, class = void>
constexpr std::size_t size_if_complete = 0;
template <class T>
constexpr std::size_t size_if_complete<T, std::enable_if_t<!std::is_void_v<T>, decltype(void(sizeof(T)))>> = sizeof(T);
}  // namespace detail

/// Keeps what `pointer` points at, and returns it: `static auto* log = tenure::keep(new logger);`.
template <class T>
T* keep(T* pointer) noexcept {
  keep(pointer, detail::size_if_complete<T>);
  return pointer;
}

/// Keeps a raw descriptor until it is closed, and returns it: `tenure::keep(open(path, O_RDONLY))`.
template <class T, class = std::enable_if_t<std::is_same_v<T, int>>, class = void>
TENURE_DETAIL_BY_MODE int keep(T&& descriptor) noexcept {
  TENURE_DETAIL_IF_TRACKED(detail::keep_descriptor(descriptor));
  return descriptor;
}

/// Keeps a wrapper, or an object that holds wrappers, and returns it. An `int` is also taken for a raw descriptor.
template <class T, class = std::enable_if_t<!std::is_pointer_v<T> && !std::is_array_v<T>>>
T& keep(T& object) noexcept {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, int>) keep(int{object});
  keep(TENURE_DETAIL_STD(addressof)(object), sizeof object);
  return object;
}

/// While one lives, all that its thread acquires is kept. Scopes nest.
class [[nodiscard]] keep_scope {
 public:
  [[nodiscard]] keep_scope() noexcept { adjust(1); }
  keep_scope(const keep_scope&) = delete;
  keep_scope& operator=(const keep_scope&) = delete;
  ~keep_scope() { adjust(-1); }

 private:
  TENURE_DETAIL_BY_MODE static void adjust(int step) noexcept {
    TENURE_DETAIL_IF_TRACKED(detail::adjust_keep_depth(step));
  }
};

TENURE_DETAIL_END_NAMESPACE
