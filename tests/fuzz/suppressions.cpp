// The first line is also a function's name, which the rules are matched against and a ready rule is made for.
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <tenure/detail/suppress/ready_rules.hpp>
#include <tenure/detail/suppress/rule_file.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenure::detail;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  tenure::finding found;
  found.stack.resize(3);
  found.stack[0].symbol = found.stack[0].function = "malloc";
  found.stack[1].symbol = found.stack[1].function = text.substr(0, text.find('\n'));
  found.stack[1].module = found.stack[2].module = "/lib/a.so";
  found.stack[1].inlined = true;
  found.lead = 1;

  rule_list rules;
  parse_suppressions(text, "fuzz", rules);
  for (const suppression_rule& rule : rules) matches(rule, found);

  rules.clear();
  std::vector<tenure::finding> findings{found};
  add_ready_rules(findings);
  const std::string& ready = findings[0].rule;
  if (!parse_suppressions(ready, "ready", rules).empty() || rules.size() != (ready[0] == '#' ? 1U : 2U)) std::abort();
  if (!matches(rules.front(), found) || !matches(rules.back(), found)) std::abort();
  return 0;
}
