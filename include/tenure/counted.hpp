// Tracks the instances of a class.
#pragma once

#include <tenure/detail/wrap/notify.hpp>
#include <tenure/usage.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// An empty base: `class session : tenure::counted<session>`. Each instance, copies and moved-to ones included, is
/// tracked under the name of `Tag` from its constructor to its destructor.
template <class T, class Tag = T>
class counted {
 public:
  counted() noexcept {
    static_assert(std::is_base_of_v<counted, T>, "derive from it: class T : tenure::counted<T>");
    detail::note_acquired(instance{this});
  }

  counted(const counted& /*other*/) noexcept : counted() {}
  counted& operator=(const counted&) noexcept = default;

  ~counted() { detail::note_released(instance{this}); }

 private:
  struct instance {
    [[nodiscard]] detail::resource describe() const noexcept {
      auto& type = detail::stored_type<detail::name_of_tag<Tag>, detail::resource_form::instance>::value;
      return {&type, detail::number_of(address), address, sizeof(T)};
    }

    const void* address;
  };
};

TENURE_DETAIL_END_NAMESPACE
