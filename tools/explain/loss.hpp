// How a block was lost, and the words for that.
#pragma once

#include <tenure/detail/report/value.hpp>

namespace tenure::tool::explaining {

/// The end of one holder.
struct loss {
  enum class kind : std::uint8_t { unknown, overwritten, removed, freed, returned, unwound, kept_by_local };
  kind how = kind::unknown;
  call_stack stack;         ///< From the user's function that is to blame.
  std::string holder;       ///< Empty if it has no name.
  std::string detail;       ///< For `unknown`, why. Otherwise what else is known, in a clause.
  std::string source;       ///< The function whose result was not kept.
  bool is_element = false;  ///< The holder is the container that the word belonged to.
  bool is_local = false;    ///< The holder was on a stack.
  bool is_at_exit = false;
  bool is_vague = false;  ///< Inlining or a tail call hides which function it was.
};

inline loss unknown(std::string why) {
  loss result;
  result.detail = std::move(why);
  return result;
}

/// "overwrote Request::path".
std::string action_of(const loss& last);

/// The sentence of the report.
chain_link describe(const loss& last);

}  // namespace tenure::tool::explaining
