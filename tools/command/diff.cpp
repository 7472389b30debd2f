#include "diff.hpp"

#include <algorithm>
#include <map>
#include <tenure/detail/report/words.hpp>
#include <tuple>

#include "wording.hpp"

namespace tenure::tool {
namespace {

struct site_change {
  amount before, after;
  const finding* latest = nullptr;  // The largest of the site's findings in the later report.
};

/// The same for a site whatever its state. Within one process every call is told apart. Between two, which may be
/// two builds, lines and offsets may have moved.
std::string site_key(const finding& each, bool same_process) {
  std::string key = std::to_string(static_cast<int>(each.resource)) + each.name;
  for (const frame& call : each.stack) {
    if (call.start_up) continue;
    const bool named = !call.function.empty() || !call.symbol.empty();
    key += '\n';
    if (named) key += call_name(call) + ' ' + base_name(call.file);
    if (!named || same_process) key += ' ' + base_name(call.module) + '+' + hexadecimal(call.offset);
  }
  return key;
}

template <class Visit>
void for_each_site(const report& whole, Visit visit) {
  for (const finding& each : whole.findings) {
    if (each.problem == problem::misuse || each.problem == problem::crash) continue;
    visit(each);
    for (const finding& held : each.held) visit(held);
  }
}

void add(amount& sum, const amount& more) {
  sum.count += more.count;
  sum.bytes += more.bytes;
}

std::uint64_t rise(std::uint64_t before, std::uint64_t after) { return after > before ? after - before : 0; }

std::string describe(const amount& size) { return grouped(size.bytes) + " bytes in " + grouped(size.count); }

void add_gaps(report& result, const report& input, const std::string& which) {
  if (input.check.empty()) result.gaps.push_back("the " + which + " report was made with tracking off");
  const std::string where = "in the " + which + " report, ";
  for (const std::string& gap : input.gaps) result.gaps.push_back(where + gap);
  bool lists_reachable = false;
  for_each_site(input, [&](const finding& each) {
    lists_reachable = lists_reachable || (each.state == leak_state::reachable && each.resource == resource_class::heap);
  });
  if (detail::kind_of(input) == detail::check_kind::snapshot || input.reachable.count == 0 || lists_reachable) return;
  result.notes.push_back("the " + which + " report leaves out what is still reachable (" + describe(input.reachable) +
                         "); make it with --show reachable to compare that too");
}

}  // namespace

report difference(const report& before, const report& after) {
  const bool same_process = before.process == after.process && before.program == after.program;
  std::map<std::string, site_change> sites;
  for_each_site(before, [&](const finding& each) { add(sites[site_key(each, same_process)].before, each.size); });
  for_each_site(after, [&](const finding& each) {
    site_change& site = sites[site_key(each, same_process)];
    add(site.after, each.size);
    if (site.latest == nullptr || each.size.bytes > site.latest->size.bytes) site.latest = &each;
  });

  report result;
  result.check = detail::word_for(detail::check_kind::difference);
  result.process = after.process;
  result.program = after.program;
  result.rss_before = before.rss_after;
  result.rss_after = before.rss_after == 0 ? 0 : after.rss_after;
  std::uint64_t shrunk_sites = 0, shrunk_bytes = 0;
  for (const auto& [key, site] : sites) {
    const amount grown{rise(site.before.count, site.after.count), rise(site.before.bytes, site.after.bytes)};
    if (site.after.bytes < site.before.bytes) {
      ++shrunk_sites;
      shrunk_bytes += site.before.bytes - site.after.bytes;
    } else if (grown.count != 0 || grown.bytes != 0) {
      finding& each = result.findings.emplace_back();
      each.id = site.latest->id;
      each.resource = site.latest->resource;
      each.state = site.latest->state;
      each.name = site.latest->name;
      each.detail = site.latest->detail;
      each.type = site.latest->type;
      each.text = site.latest->text;
      each.callee = site.latest->callee;
      each.size = grown;
      each.stack = site.latest->stack;
      each.lead = site.latest->lead;
      each.chain = site.latest->chain;
    }
  }
  std::stable_sort(result.findings.begin(), result.findings.end(), [](const finding& a, const finding& b) {
    return std::tie(b.size.bytes, b.size.count) < std::tie(a.size.bytes, a.size.count);
  });
  if (result.findings.empty()) result.notes.emplace_back("nothing grew");
  if (shrunk_sites != 0) {
    result.notes.push_back(grouped(shrunk_sites) + (shrunk_sites == 1 ? " site" : " sites") + " shrank, by " +
                           grouped(shrunk_bytes) + " bytes");
  }
  if (base_name(before.program) != base_name(after.program)) {
    result.notes.push_back("the reports are of two programs: " + before.program + " and " + after.program);
  }
  add_gaps(result, before, "first");
  add_gaps(result, after, "second");
  return result;
}

}  // namespace tenure::tool
