// Looks into the blocks of a finding for a vtable, and on request for text.
#pragma once

#include <tenure/detail/base/unicode.hpp>
#include <tenure/detail/os/modules.hpp>
#include <tenure/detail/os/safe_read.hpp>
#include <tenure/detail/report/value.hpp>

TENURE_DETAIL_OPEN(detail)

class block_contents {
 public:
  explicit block_contents(bool wants_text) noexcept : wants_text_(wants_text) {}

  /// What `found` has for a vtable once it has this block too: 0 unless all begin with one address in a module.
  std::uintptr_t common_vtable(const finding& found, bool is_first, address_range block) noexcept {
    std::uintptr_t word = 0;
    if ((!is_first && found.vtable == 0) || block.end - block.begin < sizeof word) return 0;
    const std::uintptr_t page = block.begin & ~(smallest_page - 1);
    if (block.begin % sizeof word != 0 || !load(page)) return 0;
    word = page_[(block.begin - page) / sizeof word];
    loaded_module module{};
    return (is_first ? find_module(word, module) : word == found.vtable) ? word : 0;
  }

  bool lacks_text(const finding& found) const noexcept { return wants_text_ && found.text.empty(); }

  /// The start of the C string in a block, if it has one. A short one must fill it, or it could be a number.
  std::string text_in(address_range block) const {
    constexpr std::size_t most_read = 256, most_kept = 40, least_loose = 8;
    const std::size_t size = block.end - block.begin;
    std::string text(size < most_read ? size : most_read, '\0');
    reader_.copy(text.data(), block.begin, text.size());
    const std::size_t length = text.find('\0');
    if (length == not_found ? size <= most_read : length + 1 != size && length < least_loose) return {};
    std::string_view rest = std::string_view(text).substr(0, length);
    std::string kept;
    bool is_cut = false;
    // The read may have ended inside a character.
    while (rest.size() > (length == not_found ? 3 : 0)) {
      const std::string_view before = rest;
      take_character(rest);
      const std::string_view character = before.substr(0, before.size() - rest.size());
      if (!is_blank(character[0]) && printable(character) != character) return {};
      is_cut = kept.size() >= most_kept;
      if (!is_cut) kept += character;
    }
    return is_cut ? kept + "..." : kept;
  }

 private:
  // Blocks come in order of address, so one system call serves many. No scan looks at the copy.
  bool load(std::uintptr_t page) noexcept {
    if (page == loaded_) return true;
    const bool is_read =
        page_.resize(smallest_page / sizeof page) && reader_.copy(page_.begin(), page, smallest_page) == smallest_page;
    loaded_ = is_read ? page : 1;
    return is_read;
  }

  const bool wants_text_;
  memory_reader reader_;
  page_vector<std::uintptr_t> page_;
  std::uintptr_t loaded_ = 1;
};

TENURE_DETAIL_CLOSE
