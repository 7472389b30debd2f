#include "diff.hpp"

#include <algorithm>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text.hpp>

#include "convert.hpp"
#include "diff_change.hpp"
#include "diff_growth.hpp"
#include "diff_reports.hpp"
#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

report compare(const diff_request& request) {
  if (request.inputs.size() > 1) {
    if (request.span.is_given()) throw failure("--from and --to choose moments of a recording, which is given alone");
    const timeline reports = timeline_of_reports(request.inputs);
    return request.inputs.size() == 2 ? difference(reports) : growth(reports);
  }
  const std::string& path = request.inputs[0];
  timeline frames = timeline_of_frames(load_frames(path, request.span), request.span, path);
  if (!request.span.is_given()) return growth(frames);
  mark_steady_sites(frames);
  return difference(frames);
}

/// The text of a growth report joins the paths to one line, and would then sort by bytes alone.
void join_paths(report& result) {
  detail::finding_list findings(result.findings);
  const detail::entry_list entries(findings, result, true);
  std::vector<finding> joined;
  for (const detail::text_entry& each : entries.all) {
    finding& found = joined.emplace_back(entries.open(each));
    if (found.fails && each.paths > 1)
      found.reason = "reached by " + std::to_string(each.paths) + " paths; --json has the others";
  }
  result.findings = std::move(joined);
  sort_by_weight(result.findings);
}

/// Leaves one line of each site that rose lately, since most are noise.
void shorten_unclear(report& result, unsigned most) {
  std::vector<finding>& all = result.findings;
  const auto unclear =
      std::stable_partition(all.begin(), all.end(), [](const finding& each) { return each.problem != problem::leak; });
  const auto count = static_cast<std::size_t>(all.end() - unclear);
  std::for_each_n(unclear, std::min<std::size_t>(count, most), [&](const finding& each) {
    result.notes.push_back("rose lately: " + detail::phrase::what_is(each) + ", from " + detail::phrase::origin(each));
  });
  if (count > most) result.notes.push_back("rose lately: " + detail::phrase::counted(count - most, "smaller site"));
  all.erase(unclear, all.end());
}

bool is_growing(const finding& found) noexcept { return found.problem != problem::setup; }

/// A long report ends with its largest sites by bytes, which these may not have.
void note_scarce(report& result) {
  finding sum;
  for (const finding& each : result.findings) {
    if (is_growing(each) && is_scarce(each)) sum.held.push_back(each);
  }
  if (!sum.held.empty() && sum.held.size() != result.findings.size())
    result.notes.push_back("besides memory, there is a rise of " + detail::phrase::what_is_held(sum));
}

std::string text_of(report result, unsigned top) {
  constexpr unsigned most_unclear = 10;
  if (detail::kind_of(result) == detail::check_kind::growth) {
    join_paths(result);
    shorten_unclear(result, top != 0 ? top : most_unclear);
  }
  note_scarce(result);
  std::vector<finding>& all = result.findings;
  const auto end = std::partition_point(all.begin(), all.end(), is_growing);
  if (top != 0 && end - all.begin() > top) {
    result.notes.push_back("these are the largest " + std::to_string(top) + " of " + std::to_string(end - all.begin()) +
                           " sites that grew");
    all.erase(all.begin() + top, end);
  }
  return detail::to_text(result, look_of("-"));
}

}  // namespace

int diff(const diff_request& request) {
  keep_inputs(request.inputs, request.json);
  report result = compare(request);
  const bool fails = !result.clean() || std::any_of(result.findings.begin(), result.findings.end(), is_growing);
  if (!request.json.empty()) write_output(request.json, detail::as_json(result));
  if (request.json != "-") write_output("-", text_of(std::move(result), request.top));
  return request.strict && fails ? grew : 0;
}

}  // namespace tenure::tool
