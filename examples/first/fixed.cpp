#include <regex.h>

#include <tenure/owner.hpp>

using pattern = tenure::owner<regex_t, regcomp, regfree, tenure::zero_is_success>;

int main() {
  const pattern word{"^[a-z]+$", REG_EXTENDED};  // regfree runs at the end of the scope.
  return regexec(word.get(), "tenure", 0, nullptr, 0);
}
