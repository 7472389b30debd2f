// Pairs each release of a reference with the call that took it, to find those that are left.
#pragma once

#include <tenure/detail/report/value.hpp>

#include "address_space.hpp"

namespace tenure::tool::explaining {

struct count_change {
  std::size_t stack;
  int step;
  unsigned holders;        ///< How many words outside the stacks pointed at the block,
  unsigned holders_after;  ///< and once the user's function had returned, or at the next change.
};

struct count_history {
  std::vector<call_stack> stacks;
  std::vector<count_change> changes;  ///< Each by one, up or down.
  std::uint64_t offset;               ///< Of the count in its block.
  std::size_t factories;   ///< How many calls of the first change's stack only return the block to their callers.
  std::string doubt = {};  ///< Why they cannot be paired, if so.
};

/// Whether a member or function is named as those of reference counts are: "refs_", "EVP_PKEY_up_ref", "AddRef".
bool speaks_of_references(std::string_view name);

/// Whether it is named as one that gives something back: "unref", "buffer_put", "Release".
bool speaks_of_release(std::string_view name);

struct unmatched_references {
  std::vector<chain_link> sentences;
  bool wants_loss = false;  ///< The first reference is left, or a stored one: where its pointer went tells more.
  std::optional<std::size_t> stored;  ///< The change that took such a stored one.
};

unmatched_references find_unmatched(const count_history& history, const module_shelf& shelf);

/// Whether `function` released a reference.
bool releases_in(const count_history& history, const std::string& function, const module_shelf& shelf);

}  // namespace tenure::tool::explaining
