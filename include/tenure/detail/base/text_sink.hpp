// Takes a text in pieces, so that a long one need not be in memory at once.
#pragma once

#include <string>
#include <string_view>
#include <tenure/detail/base/compiler.hpp>

TENURE_DETAIL_OPEN(detail)

class text_sink {
 public:
  /// `taker` is called with each piece, and must outlive this.
  template <class Taker>
  explicit text_sink(const Taker& taker) noexcept
      : taker_(&taker),
        give_([](const void* given, std::string_view text) { (*static_cast<const Taker*>(given))(text); }) {}

  void take(std::string_view text) const { give_(taker_, text); }

  /// Takes and clears `text` once it is long. So a report of usual length is one write, and does not mix with others.
  void take_if_long(std::string& text) const {
    if (text.size() < 1U << 20) return;
    take(text);
    text.clear();
  }

 private:
  const void* taker_;
  void (*give_)(const void*, std::string_view);
};

TENURE_DETAIL_CLOSE
