#include "loss.hpp"

#include <tenure/detail/report/text_phrases.hpp>

namespace tenure::tool::explaining {

std::string action_of(const loss& last) {
  const std::string& holder = last.holder;
  switch (last.how) {
    case loss::kind::overwritten:
      return holder.empty() ? "overwrote the last pointer to it"
                            : (last.is_element ? "overwrote an element of " : "overwrote ") + holder;
    case loss::kind::removed: return "removed it from " + (holder.empty() ? "its container" : holder);
    case loss::kind::freed:
      if (holder.empty()) return "freed the block that held it";
      return last.is_element ? "freed the part of " + holder + " that held it"
                             : "freed the block that held it in " + holder;
    default: break;
  }
  if (holder.empty())
    return last.source.empty() ? "was the last to have it" : "did not keep the result of " + last.source;
  if (last.how == loss::kind::returned) return "returned while " + holder + " held it";
  if (last.how == loss::kind::unwound) return "was left by an exception or longjmp while " + holder + " held it";
  return "had it last, in " + holder;
}

chain_link describe(const loss& last) {
  if (last.how == loss::kind::unknown) return {"not explained: " + last.detail, {}};
  if (last.stack.empty() && last.is_at_exit && !last.holder.empty())
    return {"lost at exit, when " + last.holder + " was destroyed while it held it", {}};
  if (last.stack.empty())
    return {"not explained: its last pointer went where no code of the program's was running", {}};
  std::string text = "lost in " + detail::phrase::site(last.stack[0]);
  text += last.is_vague ? ", or in a call from there that has no frame: an optimised build does not tell"
                        : ", which " + action_of(last);
  return {last.detail.empty() ? text : text + "; " + last.detail, last.stack};
}

}  // namespace tenure::tool::explaining
