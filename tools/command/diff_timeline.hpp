// What each site had live at each of several moments: all that `tenure diff` takes from reports or a recording.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tenure/detail/report/value.hpp>
#include <vector>

namespace tenure::tool {

struct site_course {
  finding latest;                  ///< The largest of its findings when it was last seen, without what that holds.
  std::vector<amount> live, lost;  ///< One for each moment.
  std::string holder;              ///< The key of the site whose finding last held some of it.
  std::size_t exact_since = 0;     ///< Before this moment, a recording has left it out at times.
  bool steady = false;             ///< Set by mark_steady_sites.
};

struct timeline {
  report context;                     ///< The process, RSS, gaps and notes of any result.
  std::vector<std::uint64_t> cycles;  ///< When each moment was, rising from 0.
  std::string cycle;                  ///< "one report", "0.5 seconds".
  std::string moments;                ///< "reports", "frames".
  std::string advice;                 ///< How to get more of them.
  bool same_process = true;
  std::map<std::string, site_course> sites;  ///< By key.
  std::map<std::string, site_course> rests;  ///< What a recording leaves out of each kind, without a stack.

  /// The same for a site whatever its state. Within one process every call is told apart. Between two, which may be
  /// two builds, lines and offsets may have moved.
  [[nodiscard]] std::string key_of(resource_class resource, const std::string& name, const call_stack& stack) const;

  /// Adds a moment at `cycles.size()`, with the report's findings.
  void add(const report& moment);
};

/// Whether it runs out by number, as descriptors and children do, long before its bytes matter.
bool is_scarce(const finding& found) noexcept;

/// Failing ones first and set-up last; then by bytes with what they hold, where a scarce resource weighs 64 KiB.
void sort_by_weight(std::vector<finding>& findings);

/// A finding of `size` that describes the site and does not fail.
finding finding_for(const site_course& site, const amount& size);

}  // namespace tenure::tool
