#include "diff_growth.hpp"

#include <tenure/detail/report/text_phrases.hpp>

#include "diff_verdict.hpp"

namespace tenure::tool {
namespace {

using detail::trend;

amount rise_of(const site_course& site) noexcept { return detail::rise_from(site.live.front(), site.live.back()); }

/// The last moment that is not after `cycle`.
std::size_t moment_at(const timeline& course, std::uint64_t cycle) {
  const auto after = std::upper_bound(course.cycles.begin(), course.cycles.end(), cycle);
  return static_cast<std::size_t>(after - course.cycles.begin()) - 1;
}

finding growing(const timeline& course, const site_course& site, const detail::trend_verdict& verdict) {
  constexpr std::size_t most_points = 64;
  finding found = finding_for(site, rise_of(site));
  found.problem = problem::growth;
  found.fails = true;
  if (keeps_losing(site)) {
    if (found.state != leak_state::indirectly_lost) found.state = leak_state::lost;
    if (found.detail.empty()) found.detail = "lost";
    found.chain.clear();
  }
  // The later half is the furthest from set-up, if it has steps enough for a rate.
  const auto span = detail::cycle_span::after(0, course.cycles.back());
  const std::size_t last = site.live.size() - 1;
  std::size_t from = moment_at(course, verdict.steps >= 4 * detail::many_steps ? span.last(2) : span.start);
  if (site.exact_since < last) from = std::max(from, site.exact_since);
  const amount rise = detail::rise_from(site.live[from], site.live[last]);
  const auto cycles = static_cast<double>(span.end - course.cycles[from]);
  found.count_per_cycle = static_cast<double>(rise.count) / cycles;
  found.bytes_per_cycle = static_cast<double>(rise.bytes) / cycles;
  found.cycles = span.end;
  const std::uint64_t steps = std::min<std::uint64_t>(span.end, most_points - 1);
  for (std::uint64_t at = 0; at <= steps; ++at)
    found.series.push_back(site.live[moment_at(course, span.end * at / steps)]);
  return found;
}

/// Whether `inner` was captured during the call that `outer` stands for. A recording has offsets, but no addresses.
bool made_during(const call_stack& inner, const call_stack& outer) {
  if (outer.size() < 2 || !detail::is_intercepted_call(outer[0])) return false;
  const auto same = [](const frame& a, const frame& b) { return a.offset == b.offset && a.module == b.module; };
  const auto caller = std::search(inner.begin(), inner.end(), outer.begin() + 1, outer.begin() + 2, same);
  const auto [in_inner, in_outer] = std::mismatch(caller, inner.end(), outer.begin() + 1, outer.end(), same);
  return caller != inner.end() && (in_inner == inner.end() || in_outer == outer.end());
}

/// Makes one finding of the sites that grow by one mistake, by the rules of check_growth.
class mistakes {
 public:
  explicit mistakes(const timeline& course) noexcept : course_(course) {}

  void add(const std::string& key, finding found) { entries_[key].found = std::move(found); }

  void move_to(std::vector<finding>& findings) {
    for (auto& [key, each] : entries_) put_under(&each, find(course_.sites.at(key).holder));
    for (auto& [key, each] : entries_) adopt_parts(each);
    for (auto& [key, each] : entries_) follow_chain(each);
    for (auto& [key, each] : entries_) {
      if (each.holder == nullptr) continue;
      each.found.chain.clear();
      root_of(&each)->found.held.push_back(std::move(each.found));
    }
    for (auto& [key, each] : entries_) {
      if (each.holder == nullptr) sort_by_weight(findings.emplace_back(std::move(each.found)).held);
    }
  }

 private:
  struct entry {
    finding found;
    entry* holder = nullptr;
  };

  entry* find(const std::string& key) {
    const auto place = entries_.find(key);
    return place != entries_.end() ? &place->second : nullptr;
  }

  static entry* root_of(entry* part) noexcept {
    while (part->holder != nullptr) part = part->holder;
    return part;
  }

  /// The first holder stays.
  static void put_under(entry* part, entry* whole) noexcept {
    if (whole != nullptr && part->holder == nullptr && root_of(whole) != part) part->holder = whole;
  }

  /// A stream's descriptor, and what the C library allocates for a stream, a thread or a library.
  void adopt_parts(entry& whole) {
    const resource_class sort = whole.found.resource;
    if (sort != resource_class::stream && sort != resource_class::thread && sort != resource_class::key) return;
    for (auto& [key, part] : entries_) {
      if (part.found.resource != sort && made_during(part.found.stack, whole.found.stack)) put_under(&part, &whole);
    }
  }

  void follow_chain(entry& part) {
    for (const chain_link& link : part.found.chain) {
      entry* const whole =
          link.stack.empty() ? nullptr : find(course_.key_of(resource_class::heap, "block", link.stack));
      // A table that is resized now and then is not the cause: its entries are.
      if (whole != nullptr && whole->found.size.count <= 1) {
        put_under(whole, &part);
      } else {
        put_under(&part, whole);
      }
    }
  }

  const timeline& course_;
  std::map<std::string, entry> entries_;
};

/// What the verdict could not see.
void add_caveats(const timeline& course, report& result) {
  if (course.cycles.size() <= detail::many_steps) {
    result.notes.push_back("as few as " + std::to_string(course.cycles.size()) + ' ' + course.moments +
                           " can mistake noise for a steady rise, or miss a slow one");
  }
  const std::vector<detail::trend_verdict> verdicts = judge(course.rests, course.cycles);
  auto verdict = verdicts.begin();
  for (const auto& [key, rest] : course.rests) {
    if (verdict++->shape != trend::rising) continue;
    result.gaps.push_back("sites that are too small for a frame to list rose steadily, by " +
                          detail::phrase::what_is(finding_for(rest, rise_of(rest))) +
                          ": reports from --report-signal would name them");
  }
}

}  // namespace

report growth(const timeline& course) {
  report result = course.context;
  result.check = detail::word_for(detail::check_kind::growth);
  result.cycles = course.cycles.back();
  result.notes.insert(result.notes.begin(), "a cycle is " + course.cycle);
  const std::vector<detail::trend_verdict> verdicts = judge(course.sites, course.cycles);
  auto next = verdicts.begin();
  mistakes rising(course);
  std::uint64_t unclear = 0;
  for (const auto& [key, site] : course.sites) {
    const detail::trend_verdict& verdict = *next++;
    if (detail::is_nothing(rise_of(site))) continue;
    finding found = verdict.shape == trend::rising ? growing(course, site, verdict) : finding_for(site, rise_of(site));
    if (verdict.shape == trend::level) found.problem = problem::setup;
    if (verdict.shape == trend::unclear) {
      found.reason = "it rose lately, and more " + course.moments + " would tell whether it levels off";
      ++unclear;
    }
    found.id = detail::in_base(detail::id_of(found, {result.program, ""}), 16, 16);
    if (found.fails) {
      rising.add(key, std::move(found));
    } else {
      result.findings.push_back(std::move(found));
    }
  }
  rising.move_to(result.findings);
  sort_by_weight(result.findings);
  if (unclear != 0) {
    result.gaps.push_back(detail::phrase::counted(unclear, "site") + " neither levelled off nor kept rising in " +
                          std::to_string(course.cycles.size()) + ' ' + course.moments + ": " + course.advice);
  }
  add_caveats(course, result);
  return result;
}

void mark_steady_sites(timeline& course) {
  if (course.cycles.size() < 3) return;
  const std::vector<detail::trend_verdict> verdicts = judge(course.sites, course.cycles);
  auto verdict = verdicts.begin();
  for (auto& [key, site] : course.sites) site.steady = verdict++->shape == trend::rising;
  add_caveats(course, course.context);
}

}  // namespace tenure::tool
