// The memory of a process at one instant, as far as it can hold pointers.
#pragma once

#include "frames.hpp"

namespace tenure::tool::explaining {

struct heap_block {
  address_range range;
  std::uint64_t serial;
  std::uint32_t ordinal;
  const testimony::site* site;
};

/// A word that points into something.
struct pointer_word {
  std::uintptr_t address, value;
};

struct stopped_thread {
  int id;
  std::vector<live_frame> frames;
  std::uintptr_t pointer = 0;  ///< The program's thread-local variables end here.
};

struct heap_view {
  const address_space& space;
  std::vector<heap_block> blocks;    ///< In order of address, once `sort` has been called.
  std::vector<address_range> areas;  ///< Globals, thread-local variables and mappings.
  std::vector<stopped_thread> threads;

  void sort();
  [[nodiscard]] const heap_block* block_at(std::uintptr_t address) const noexcept;

  /// The words of the blocks and the areas that point into one of `targets`, which are in order and apart.
  [[nodiscard]] std::vector<pointer_word> pointers_into(const std::vector<address_range>& targets) const;

  /// The same for the words of `range`.
  void add_pointers(address_range range, const std::vector<address_range>& targets,
                    std::vector<pointer_word>& found) const;
};

/// Whether one of `ranges`, which are in order and apart, has `address`.
bool is_among(const std::vector<address_range>& ranges, std::uintptr_t address) noexcept;

}  // namespace tenure::tool::explaining
