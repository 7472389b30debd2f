#include "diff_timeline.hpp"

#include <algorithm>
#include <tenure/detail/report/amounts.hpp>
#include <tuple>

#include "wording.hpp"

namespace tenure::tool {
namespace {

/// A descriptor or thread that a check calls lost may yet be released.
bool is_lost_for_good(const finding& found) noexcept {
  return (found.state == leak_state::lost || found.state == leak_state::indirectly_lost) &&
         (found.resource == resource_class::heap || found.resource == resource_class::mapping ||
          found.resource == resource_class::stream);
}

std::uint64_t weight_of(const finding& found) noexcept {
  constexpr std::uint64_t scarce_bytes = 64 << 10;
  std::uint64_t weight = std::max(found.size.bytes, is_scarce(found) ? found.size.count * scarce_bytes : 0);
  for (const finding& each : found.held) weight += weight_of(each);
  return weight;
}

}  // namespace

std::string timeline::key_of(resource_class resource, const std::string& name, const call_stack& stack) const {
  std::string key = std::to_string(static_cast<int>(resource)) + name;
  for (const frame& call : stack) {
    if (call.start_up) continue;
    const bool named = !call.function.empty() || !call.symbol.empty();
    key += '\n';
    if (named) key += call_name(call) + ' ' + base_name(call.file);
    if (!named || same_process) key += ' ' + base_name(call.module) + '+' + hexadecimal(call.offset);
  }
  return key;
}

void timeline::add(const report& moment) {
  cycles.push_back(cycles.size());
  const auto count = [&](const finding& found, bool lost) {
    const auto place = sites.try_emplace(key_of(found.resource, found.name, found.stack)).first;
    site_course& site = place->second;
    const bool is_first = site.live.size() < cycles.size();
    site.live.resize(cycles.size());
    site.lost.resize(cycles.size());
    detail::add_to(site.live.back(), found.size);
    if (lost) detail::add_to(site.lost.back(), found.size);
    std::vector<chain_link> chain = is_first || !found.chain.empty() ? found.chain : site.latest.chain;
    if (is_first || found.size.bytes > site.latest.size.bytes) site.latest = found;
    if (is_first) site.holder.clear();
    site.latest.held.clear();
    site.latest.chain = std::move(chain);
    return place;
  };
  for (const finding& each : moment.findings) {
    if (each.problem == problem::misuse || each.problem == problem::crash) continue;
    const std::string& whole = count(each, is_lost_for_good(each))->first;
    for (const finding& held : each.held) {
      auto& [key, part] = *count(held, each.state == leak_state::lost && is_lost_for_good(held));
      if (part.holder.empty() && key != whole) part.holder = whole;
    }
  }
  for (auto& [key, site] : sites) {
    site.live.resize(cycles.size());
    site.lost.resize(cycles.size());
  }
  context.process = moment.process;
  context.program = moment.program;
  if (cycles.size() == 1) context.rss_before = moment.rss_after;
  context.rss_after = context.rss_before == 0 ? 0 : moment.rss_after;
}

bool is_scarce(const finding& found) noexcept {
  if (found.resource == resource_class::heap || found.resource == resource_class::mapping) return false;
  return found.resource != resource_class::wrapped || found.size.bytes == 0;
}

void sort_by_weight(std::vector<finding>& findings) {
  const auto rank = [](const finding& found) {
    return std::tuple(found.fails, found.problem != problem::setup, weight_of(found), found.size.count);
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const finding& a, const finding& b) { return rank(b) < rank(a); });
}

finding finding_for(const site_course& site, const amount& size) {
  finding found;
  found.id = site.latest.id;
  found.resource = site.latest.resource;
  found.state = site.latest.state;
  found.name = site.latest.name;
  found.detail = site.latest.detail;
  found.type = site.latest.type;
  found.text = site.latest.text;
  found.callee = site.latest.callee;
  found.size = size;
  found.stack = site.latest.stack;
  found.lead = site.latest.lead;
  found.chain = site.latest.chain;
  return found;
}

}  // namespace tenure::tool
