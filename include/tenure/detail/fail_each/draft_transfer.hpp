// Carries a report without names from a forked child to its parent, as bytes.
#pragma once

#include <cstring>
#include <tenure/detail/report/value.hpp>

TENURE_DETAIL_OPEN(detail)

/// Writes or reads, so that the fields are listed once. A child that goes wild may overwrite the bytes, so reading
/// trusts no size.
class draft_transfer {
 public:
  enum class direction : std::uint8_t { write, read };

  draft_transfer(char* bytes, std::size_t size, direction way) noexcept : next_(bytes), left_(size), way_(way) {}

  /// False if there was too little room.
  bool carry(report& draft) {
    list(draft.findings);
    list(draft.gaps);
    list(draft.notes);
    return fits_;
  }

 private:
  void bytes(void* value, std::size_t size) noexcept {
    fits_ = fits_ && size <= left_;
    if (!fits_) return;
    std::memcpy(way_ == direction::write ? next_ : value, way_ == direction::write ? value : next_, size);
    next_ += size;
    left_ -= size;
  }

  template <class... Plain>
  void plain(Plain&... values) noexcept {
    (bytes(&values, sizeof values), ...);
  }

  std::size_t length(std::size_t size) noexcept {
    plain(size);
    fits_ = fits_ && size <= left_;
    return fits_ ? size : 0;
  }

  template <class Element>
  void list(std::vector<Element>& elements) {
    const std::size_t size = length(elements.size());
    for (std::size_t at = 0; at < size && fits_; ++at) {
      field(way_ == direction::read ? elements.emplace_back() : elements[at]);
    }
  }

  void field(std::string& text) {
    const std::size_t size = length(text.size());
    if (way_ == direction::read) text.resize(size);
    bytes(text.data(), size);
  }

  void field(frame& call) {
    field(call.symbol);
    field(call.module);
    plain(call.offset, call.address);
  }

  void field(finding& found) {
    plain(found.problem, found.resource, found.state, found.fails, found.cycle, found.size, found.vtable);
    for (std::string* text : {&found.name, &found.detail, &found.reason, &found.other_role, &found.text}) field(*text);
    list(found.stack);
    list(found.other_stack);
    list(found.held);
  }

  char* next_;
  std::size_t left_;
  direction way_;
  bool fits_ = true;
};

TENURE_DETAIL_CLOSE
