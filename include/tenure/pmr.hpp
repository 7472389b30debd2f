// A std::pmr memory resource that tracks each block. <tenure/tenure.hpp> leaves it out, since it is slow to compile.
#pragma once

#if !__has_include(<memory_resource>)
#error "this standard library has no <memory_resource>: use tenure::allocator from <tenure/allocator.hpp>"
#endif

#include <memory_resource>
#include <string>
#include <tenure/track.hpp>
#include <utility>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Tracks what `upstream` allocates. It is as thread-safe as `upstream`, which must outlive it.
class tracked_resource : public std::pmr::memory_resource {
 public:
  tracked_resource() : tracked_resource(nullptr) {}

  /// A null `upstream` is the default resource.
  explicit tracked_resource(std::pmr::memory_resource* upstream) : tracked_resource(detail::unnamed::name, upstream) {}

  explicit tracked_resource(std::string name, std::pmr::memory_resource* upstream = nullptr)
      : name_(std::move(name)),
        type_{name_.c_str(), name_.size(), detail::resource_form::memory},
        upstream_(upstream != nullptr ? upstream : std::pmr::get_default_resource()) {}

  tracked_resource(const tracked_resource&) = delete;  // Containers point at their resource: pass its address.
  tracked_resource& operator=(const tracked_resource&) = delete;

  [[nodiscard]] std::pmr::memory_resource* upstream_resource() const noexcept { return upstream_; }

  /// The figures of this resource's name, which other resources may share.
  [[nodiscard]] tenure::usage usage() const noexcept { return usage_of(name_.c_str()); }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    detail::fail_if_planned(detail::named_block{type_, nullptr, 0, this});
    void* memory = upstream_->allocate(bytes, alignment);
    detail::note_acquired(detail::named_block{type_, memory, bytes, this});
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    detail::note_released(detail::named_block{type_, memory, bytes, this});
    upstream_->deallocate(memory, bytes, alignment);
  }

  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::string name_;
  detail::resource_type type_;
  std::pmr::memory_resource* upstream_;
};

TENURE_DETAIL_END_NAMESPACE
