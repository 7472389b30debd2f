// Counts what is live as the cycles go by, and turns the series into findings.
#pragma once

#include <tenure/detail/growth/findings.hpp>
#include <tenure/detail/growth/verdict.hpp>

TENURE_DETAIL_OPEN(detail)

/// Call all but end_cycle through as_internal_work, since they allocate.
class growth_log {
 public:
  growth_log(thread_state& own, std::uint64_t warm_up) : state_(*own.home), warm_up_(warm_up) { count(); }

  /// True if it is time to count.
  bool end_cycle() noexcept { return ++cycles_ >= next_count_; }

  /// A second count after one cycle replaces the first.
  void count() {
    counted_.count();
    const std::vector<live_site>& sites = counted_.sites();
    histories_.resize(sites.size());
    for (std::size_t at = 0; at < sites.size(); ++at) {
      live_series& series = histories_[at].series;
      histories_[at].kind = sites[at].type;
      if (!series.empty() && series.back().cycle == cycles_) series.pop_back();
      const amount before = series.empty() ? amount{} : series.back().live, now = sites[at].live;
      if (now.count != before.count || now.bytes != before.bytes) series.push_back({cycles_, now});
    }
    if (counts_.empty() || counts_.back().cycle != cycles_) counts_.push_back({cycles_, begin_epoch()});
    next_count_ = next_counted_cycle(cycles_, warm_up_);
  }

  std::uint64_t cycles() const noexcept { return cycles_; }
  std::uint64_t measured_cycles() const noexcept { return excess(cycles_, warm_up_); }
  const inventory& latest() const noexcept { return counted_; }
  std::size_t unsettled(std::uint64_t quiet_cycles) const { return unsettled_sites(histories_, span(), quiet_cycles); }

  /// Scans for what the later half of the cycles has lost. That needs no more cycles to be called a leak.
  void scan(std::uintptr_t resume_pc) {
    scanned_ = {};
    const count_mark since = count_before(span().last(2));
    key_map risen;
    for (std::size_t at = 0; at < histories_.size(); ++at) {
      histories_[at].loses = false;
      if (rise_between(histories_[at].series, since.cycle, cycles_).count == 0) continue;
      const live_site& site = counted_.sites()[at];
      risen.add(finding_fingerprint(state_.types[site.type].name, unnamed_stack(site.stack)), at);
    }
    if (risen.size() == 0 || since.epoch == 0 || load_acquire(state_.whole_process) == nullptr) return;
    draft_check(*this_thread_state(), {check_kind::growth, {since.epoch, 0}, resume_pc, false}, scanned_);
    const auto note_loss = [&](const finding& lost) {
      const std::uint64_t* at = risen.find(finding_fingerprint(lost.name, lost.stack));
      if (at != nullptr && lost.size.count >= 2) histories_[static_cast<std::size_t>(*at)].loses = true;
    };
    for (const finding& found : scanned_.findings) {
      if (!is_lost_memory(found)) continue;
      note_loss(found);
      for (const finding& each : found.held) note_loss(each);
    }
  }

  /// `advice` says how to get more cycles. With `cut_short`, there can be no more, so a few are enough to fail.
  void conclude(report& result, std::uint64_t quiet_cycles, bool cut_short, std::string_view advice,
                std::uintptr_t resume_pc) {
    constexpr std::uint64_t least_to_fail = 6;
    scan(resume_pc);
    const std::vector<trend_verdict> verdicts = judge_growth(histories_, span());
    growth_findings growing(scanned_);
    std::uint64_t unclear = 0;
    for (std::size_t at = 0; at < verdicts.size(); ++at) {
      const amount rise = rise_between(histories_[at].series, 0, cycles_);
      if (verdicts[at].shape == trend::level && is_nothing(rise)) continue;
      const live_site& site = counted_.sites()[at];
      finding found = finding_for_site(state_, site.type, site.stack, rise);
      found.problem = problem::setup;
      if (verdicts[at].shape != trend::level) describe_growth(histories_[at].series, verdicts[at], found);
      found.fails = verdicts[at].shape == trend::rising && (cut_short || measured_cycles() >= least_to_fail);
      if (found.fails) {
        growing.add(std::move(found), site);
        continue;
      }
      if (verdicts[at].shape != trend::level) {
        found.reason = "it rose lately, and more cycles would tell whether it levels off";
        ++unclear;
      }
      result.findings.push_back(std::move(found));
    }
    const bool fails = growing.move_to(result, resume_pc);
    const std::string ran = phrase::counted(cycles_, "cycle");
    if (unclear != 0) {
      result.gaps.push_back(
          join({phrase::counted(unclear, "site"), " neither levelled off nor kept rising in ", ran, ": ", advice}));
    } else if (!fails && measured_cycles() < std::max(std::min(quiet_cycles, least_quiet_cycles), std::uint64_t{1})) {
      result.gaps.push_back(join({"too little was seen in ", ran, " to say that nothing grows: ", advice}));
    }
    result.cycles = cycles_;
    result.rss_before = rss_before_;
    result.rss_after = memory_in_use().resident;
  }

 private:
  struct count_mark {
    std::uint64_t cycle, epoch;  // What later cycles acquire has this epoch or a later one.
  };

  cycle_span span() const noexcept { return cycle_span::after(warm_up_, cycles_); }

  count_mark count_before(std::uint64_t cycle) const noexcept {
    return *std::find_if(counts_.rbegin(), counts_.rend(), [&](count_mark each) { return each.cycle <= cycle; });
  }

  void describe_growth(const live_series& series, const trend_verdict& verdict, finding& found) const {
    constexpr std::uint64_t most_points = 64;
    found.problem = problem::growth;
    found.size = rise_between(series, warm_up_, cycles_);
    // The later half is the furthest from set-up, if it has steps enough for a rate.
    const std::uint64_t from = count_before(verdict.steps >= 4 * many_steps ? span().last(2) : span().start).cycle;
    const amount rise = rise_between(series, from, cycles_);
    const auto cycles = static_cast<double>(std::max(cycles_ - from, std::uint64_t{1}));
    found.count_per_cycle = static_cast<double>(rise.count) / cycles;
    found.bytes_per_cycle = static_cast<double>(rise.bytes) / cycles;
    found.cycles = cycles_;
    const std::uint64_t points = std::min(cycles_, most_points);
    for (std::uint64_t at = 1; at <= points; ++at) found.series.push_back(live_at(series, cycles_ * at / points));
  }

  registry& state_;
  const std::uint64_t warm_up_, rss_before_ = memory_in_use().resident;
  std::uint64_t cycles_ = 0, next_count_ = 0;
  inventory counted_;
  std::vector<site_history> histories_;  // In the order of the inventory's sites.
  std::vector<count_mark> counts_;
  report scanned_;
};

TENURE_DETAIL_CLOSE
