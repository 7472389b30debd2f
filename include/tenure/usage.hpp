// Live, peak and total figures of tracked memory and counted objects, by name.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/detail/wrap/naming.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// The figures of one name, over the whole process.
struct usage {
  bool measured = false;  ///< False if tracking is off; the figures are then 0.
  std::uint64_t live_count = 0, live_bytes = 0;
  std::uint64_t peak_count = 0, peak_bytes = 0;    ///< Each is its own highest value.
  std::uint64_t total_count = 0, total_bytes = 0;  ///< All that was ever acquired.
};

namespace detail {

/// The name of all tracked memory that was given none.
struct unnamed {
  static constexpr const char* name = "allocation";
};

}  // namespace detail

/// The figures of the allocators, memory resources, tracked blocks and counted classes that have this name.
[[nodiscard]] TENURE_DETAIL_BY_MODE inline usage usage_of(const char* name) noexcept {
  if (name == nullptr) name = detail::unnamed::name;
  const auto found = TENURE_DETAIL_IF_TRACKED(detail::usage_of(name, TENURE_DETAIL_STD(strlen)(name)));
  return {TENURE_TRACK != 0, found.live_count,  found.live_bytes, found.peak_count,
          found.peak_bytes,  found.total_count, found.total_bytes};
}

/// The same for a tag, whose name is its constant member `name` or else that of its type.
template <class Tag = detail::unnamed>
[[nodiscard]] TENURE_DETAIL_BY_MODE usage usage_of() noexcept {
  return usage_of(detail::stored_name<detail::name_of_tag<Tag>>::value.text);
}

TENURE_DETAIL_END_NAMESPACE
