#include "scene.hpp"

#include <algorithm>
#include <tenure/detail/symbols/spelling.hpp>
#include <utility>
#include <vector>

#include "../command/wording.hpp"

namespace tenure::tool {
namespace {

/// Empty if the call has a file but no function, since the file then says more than an offset would.
std::string brief_name(const frame& call) {
  if (call.function.empty() && call.symbol.empty() && !call.file.empty()) return "";
  return detail::contains(call.function, "(") ? detail::short_name(call.function) : call_name(call);
}

std::string brief_place(const frame& call) {
  if (call.function.empty() && call.symbol.empty()) return call.file.empty() ? "" : call_place(call);
  return ' ' + call_place(call);
}

/// How many calls two sites have in common, outwards from their own frames.
std::size_t shared_calls(const detail::heap_site& a, const detail::heap_site& b) {
  std::size_t count = 0;
  for (; a.lead + count < a.stack.size() && b.lead + count < b.stack.size(); ++count) {
    const frame &left = a.stack[a.lead + count], &right = b.stack[b.lead + count];
    if (left.line != right.line || left.function != right.function || (left.line == 0 && left.offset != right.offset))
      break;
  }
  return count;
}

}  // namespace

scene::scene(const recording& recorded, view_state& choices)
    : whole(recorded), now(recorded.frames.at(choices.frame)), state(choices) {
  std::map<std::uint32_t, double> weights;
  for (const detail::heap_frame& each : whole.frames) {
    // Each frame counts alike, and only what is on the map needs a colour.
    const auto page_size = static_cast<double>(whole.header.page_size);
    const double mapped = static_cast<double>(each.fragmentation.pages) * page_size + 1;
    for (const detail::site_total& total : each.sites) {
      if (whole.sites.at(total.site).resource == resource_class::mapping) continue;
      weights[total.site] += static_cast<double>(total.bytes) / mapped;
    }
    for (const detail::site_total& total : each.fragmentation.sites) {
      weights[total.site] += static_cast<double>(total.count) * page_size / mapped;
    }
  }
  std::vector<std::pair<double, std::uint32_t>> order;
  order.reserve(weights.size());
  for (const auto& [site, weight] : weights) order.emplace_back(-weight, site);
  std::sort(order.begin(), order.end());
  for (std::size_t at = 0; at < order.size(); ++at) ranks_[order[at].second] = at;
}

std::size_t scene::rank(std::uint32_t site) const {
  const auto found = ranks_.find(site);
  return found == ranks_.end() ? SIZE_MAX : found->second;
}

char32_t scene::letter(std::uint32_t site) const {
  return rank(site) < 26 ? static_cast<char32_t>('A' + rank(site)) : U'#';
}

ink scene::site_ink(std::uint32_t site) const {
  return rank(site) < site_inks ? static_cast<ink>(static_cast<std::size_t>(ink::first_site) + rank(site))
                                : ink::other_site;
}

std::string scene::label(std::uint32_t site, int room) const {
  const auto found = whole.sites.find(site);
  if (found == whole.sites.end()) return "an unknown site";
  const detail::heap_site& where = found->second;
  if (where.stack.empty()) return where.name;
  const frame& lead = where.stack[where.lead];
  std::string rest = brief_place(lead);
  if (where.resource != resource_class::heap) rest += " [" + where.name + ']';
  std::string name = brief_name(lead);
  const auto fits = static_cast<std::size_t>(std::max(room - static_cast<int>(rest.size()), 16));
  if (name.size() > fits) {
    std::size_t cut = fits - 3;
    while (cut > 0 && (static_cast<unsigned char>(name[cut]) & 0xc0U) == 0x80) --cut;
    name = name.substr(0, cut) + "...";
  }
  return name + rest;
}

std::string scene::distinction(std::uint32_t site) const {
  const detail::heap_site& own = whole.sites.at(site);
  std::size_t shared = 0;
  for (const detail::site_total& other : now.sites) {
    if (other.site != site) shared = std::max(shared, shared_calls(own, whole.sites.at(other.site)));
  }
  if (shared == 0 || own.lead + shared >= own.stack.size()) return "";
  return "via " + brief_name(own.stack[own.lead + shared]) + brief_place(own.stack[own.lead + shared]);
}

}  // namespace tenure::tool
