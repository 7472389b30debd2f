#include "scene.hpp"

#include <algorithm>
#include <tenure/detail/stack/names_spelling.hpp>
#include <utility>
#include <vector>

#include "../command/wording.hpp"

namespace tenure::tool {

scene::scene(const recording& recorded, view_state& choices)
    : whole(recorded), now(recorded.frames.at(choices.frame)), state(choices) {
  std::map<std::uint32_t, double> weights;
  for (const detail::heap_frame& each : whole.frames) {
    for (const detail::site_total& total : each.sites) weights[total.site] += static_cast<double>(total.bytes);
    for (const detail::site_total& total : each.fragmentation.sites) {
      weights[total.site] += static_cast<double>(total.count) * static_cast<double>(whole.header.page_size);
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
  std::string rest = lead.function.empty() && lead.symbol.empty() && lead.file.empty() ? "" : ' ' + call_place(lead);
  if (where.resource != resource_class::heap) rest += " [" + where.name + ']';
  std::string name = detail::contains(lead.function, "(") ? detail::short_name(lead.function) : call_name(lead);
  const auto fits = static_cast<std::size_t>(std::max(room - static_cast<int>(rest.size()), 16));
  if (name.size() > fits) {
    std::size_t cut = fits - 3;
    while (cut > 0 && (static_cast<unsigned char>(name[cut]) & 0xc0U) == 0x80) --cut;
    name = name.substr(0, cut) + "...";
  }
  return name + rest;
}

}  // namespace tenure::tool
