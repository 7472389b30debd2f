// Sets options from code, then looks into a report.
#include <iostream>
#include <tenure/tenure.hpp>
#include <vector>

int main() {
  if (!tenure::configure("max_findings=10:full_paths=1")) return 1;

  tenure::leak_check check;
  const std::vector<int, tenure::allocator<int>> samples(100);
  const tenure::report left = check.report();

  for (const tenure::finding& each : left.findings) {
    const tenure::frame& own = each.stack[each.lead];
    std::cout << each.size.count << " " << each.name << " from " << own.function << '\n';
  }
  return left.verdict() == tenure::verdict::not_checked || left.findings.size() == 1 ? 0 : 1;
}
