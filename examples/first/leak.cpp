#include <regex.h>

#include <tenure/owner.hpp>

using pattern = tenure::owner<regex_t, regcomp, regfree, tenure::zero_is_success>;

int main() {
  auto* word = new pattern{"^[a-z]+$", REG_EXTENDED};  // Never deleted, so regfree never runs.
  return regexec(word->get(), "tenure", 0, nullptr, 0);
}
