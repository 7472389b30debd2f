#include "diff_change.hpp"

#include <tenure/detail/report/text_phrases.hpp>

#include "wording.hpp"

namespace tenure::tool {
namespace {

/// "all lost", "48 bytes in 1 block of that lost", or nothing.
std::string lost_part(const site_course& site, const amount& grown) {
  const amount lost = detail::rise_from(site.lost.front(), site.lost.back());
  if (detail::is_nothing(lost)) return "";
  if (lost.count >= grown.count && lost.bytes >= grown.bytes) return "all lost";
  const amount part{std::min(lost.count, grown.count), std::min(lost.bytes, grown.bytes)};
  return detail::phrase::bytes_in(part, site.latest.name) + " of that lost";
}

}  // namespace

report difference(const timeline& course) {
  report result = course.context;
  result.check = detail::word_for(detail::check_kind::difference);
  std::uint64_t shrunk_sites = 0, shrunk_bytes = 0;
  for (const auto& [key, site] : course.sites) {
    const amount before = site.live.front(), after = site.live.back(), grown = detail::rise_from(before, after);
    if (after.bytes < before.bytes) {
      ++shrunk_sites;
      shrunk_bytes += before.bytes - after.bytes;
    } else if (!detail::is_nothing(grown)) {
      finding& found = result.findings.emplace_back(finding_for(site, grown));
      for (const std::string& mark : {lost_part(site, grown), std::string(site.steady ? "rises steadily" : "")}) {
        if (!mark.empty()) found.detail += (found.detail.empty() ? "" : "; ") + mark;
      }
    }
  }
  sort_by_weight(result.findings);
  if (shrunk_sites != 0) {
    result.notes.insert(result.notes.begin(), grouped(shrunk_sites) + (shrunk_sites == 1 ? " site" : " sites") +
                                                  " shrank, by " + grouped(shrunk_bytes) + " bytes");
  }
  if (result.findings.empty()) result.notes.emplace(result.notes.begin(), "nothing grew");
  return result;
}

}  // namespace tenure::tool
