// An allocator that tracks each block of a standard container or of std::allocate_shared.
#pragma once

#include <memory>
#include <tenure/track.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Tracks what `Upstream` allocates, under the name of `Tag`, and otherwise behaves as `Upstream` does.
/// It is empty if `Upstream` is.
template <class T, class Upstream = std::allocator<T>, class Tag = detail::unnamed>
class allocator {
  using traits = std::allocator_traits<Upstream>;
  using block = detail::tagged_block<Tag>;

  static_assert(std::is_same_v<typename traits::value_type, T>,
                "the second argument must be an allocator of the same type: write allocator<T, Upstream<T>>");

 public:
  using value_type = T;
  using pointer = typename traits::pointer;
  using const_pointer = typename traits::const_pointer;
  using void_pointer = typename traits::void_pointer;
  using const_void_pointer = typename traits::const_void_pointer;
  using size_type = typename traits::size_type;
  using difference_type = typename traits::difference_type;
  using propagate_on_container_copy_assignment = typename traits::propagate_on_container_copy_assignment;
  using propagate_on_container_move_assignment = typename traits::propagate_on_container_move_assignment;
  using propagate_on_container_swap = typename traits::propagate_on_container_swap;
  using is_always_equal = typename traits::is_always_equal;

  template <class U>
  struct rebind {
    using other = allocator<U, typename traits::template rebind_alloc<U>, Tag>;
  };

  allocator() = default;
  allocator(const Upstream& source) noexcept : upstream_(source) {}

  template <class U, class Other>
  allocator(const allocator<U, Other, Tag>& other) noexcept : upstream_(other.upstream()) {}

  [[nodiscard]] pointer allocate(size_type count) {
    detail::fail_if_planned(block{nullptr, 0, this});
    pointer memory = traits::allocate(upstream_, count);
    if (memory != nullptr) detail::note_acquired(block_at(memory, count));
    return memory;
  }

  /// A `count` other than the one allocated is misuse.
  void deallocate(pointer memory, size_type count) noexcept {
    if (memory != nullptr) detail::note_released(block_at(memory, count));
    traits::deallocate(upstream_, memory, count);
  }

  // Left out for std::allocator, whose own are deprecated and do what containers do by default.
  template <class U, class... Args, class Source = Upstream,
            class = std::enable_if_t<!std::is_same_v<Source, std::allocator<T>>>>
  auto construct(U* place, Args&&... args)
      -> decltype(std::declval<Source&>().construct(place, std::forward<Args>(args)...), void()) {
    traits::construct(upstream_, place, std::forward<Args>(args)...);
  }

  template <class U, class Source = Upstream, class = std::enable_if_t<!std::is_same_v<Source, std::allocator<T>>>>
  void destroy(U* place) {
    traits::destroy(upstream_, place);
  }

  [[nodiscard]] size_type max_size() const noexcept { return traits::max_size(upstream_); }

  [[nodiscard]] allocator select_on_container_copy_construction() const {
    return traits::select_on_container_copy_construction(upstream_);
  }

  [[nodiscard]] const Upstream& upstream() const noexcept { return upstream_; }

  template <class U, class Other>
  bool operator==(const allocator<U, Other, Tag>& other) const noexcept {
    return upstream_ == other.upstream();
  }

  template <class U, class Other>
  bool operator!=(const allocator<U, Other, Tag>& other) const noexcept {
    return !(*this == other);
  }

 private:
  block block_at(const pointer& memory, size_type count) const noexcept {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer, as in a hash table's buckets.
    const std::size_t bytes = count * sizeof(T);
    if constexpr (std::is_pointer_v<pointer>) {
      return {memory, bytes, this};
    } else {
      return {memory.operator->(), bytes, this};
    }
  }

  [[no_unique_address]] Upstream upstream_;
};

/// The standard allocator, tracked under the name of `Tag`.
template <class T, class Tag>
using named_allocator = allocator<T, std::allocator<T>, Tag>;

TENURE_DETAIL_END_NAMESPACE
