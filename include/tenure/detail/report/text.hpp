// A report as text.
#pragma once

#include <tenure/detail/report/text_finding.hpp>

TENURE_DETAIL_OPEN(detail)

/// The lowest `show` that prints it.
inline show_level level_of(const packed_finding& packed, const report& result) noexcept {
  const finding& form = *packed.form;
  if (packed.fails || form.problem != problem::leak || only_lists(kind_of(result))) return show_level::failing;
  return form.state == leak_state::reachable && form.reason.empty() ? show_level::reachable : show_level::listed;
}

class report_text {
 public:
  /// `findings` stand in for those of `result`.
  report_text(const report& result, finding_list& findings, const text_options& options)
      : result_(result),
        findings_(findings),
        entries_(findings, result, !options.full_stacks),
        options_(options),
        lines_(options.colour) {}

  /// Returns the text, or gives it to `sink`.
  std::string write(text_sink* sink = nullptr) {
    title();
    for (const std::string& each : result_.errors) lines_.add(style::failure, {"error: ", each});
    for (const std::string& each : result_.gaps) lines_.add(style::warning, {"not checked: ", each});
    findings(sink);
    set_up();
    libraries();
    rules();
    notes();
    largest();
    summary();
    if (sink != nullptr) sink->take(lines_.text);
    return std::move(lines_.text);
  }

 private:
  using style = text_lines::style;

  void notes() {
    const bool only_singles = ranks_repeats(kind_of(result_)) && !findings_.all.empty() && result_.errors.empty() &&
                              is_single(findings_.all[0]) && !has_worse_than_singles(findings_);
    if (only_singles || !result_.notes.empty()) lines_.blank();
    for (const std::string& each : result_.notes) lines_.add({"note: ", each});
    if (only_singles)
      lines_.add({"note: nothing repeats, so with fail_on=repeats (--fail-on repeats) this would pass"});
  }

  /// "2 leaks, 1 misuse".
  std::string failures() const {
    std::string out;
    const struct {
      problem kind;
      const char *one, *many;
    } nouns[] = {{problem::leak, "leak", "leaks"},
                 {problem::misuse, "misuse", "misuses"},
                 {problem::growth, "growing site", "growing sites"},
                 {problem::setup, "set-up site", "set-up sites"},
                 {problem::budget, "site over budget", "sites over budget"},
                 {problem::crash, "crash", "crashes"}};
    for (const auto& noun : nouns) {
      std::uint64_t count = 0;
      for (const text_entry& each : entries_.all)
        count += entries_.shown(each).fails && entries_.shown(each).form->problem == noun.kind;
      if (count != 0) append(out, {out.empty() ? "" : ", ", decimal(count), " ", count == 1 ? noun.one : noun.many});
    }
    if (!result_.errors.empty())
      append(out, {out.empty() ? "" : ", ", phrase::counted(result_.errors.size(), "error")});
    return out;
  }

  void title() {
    const std::string process = result_.process != 0 ? join({"==", decimal(result_.process), "=="}) : "";
    const check_kind check = kind_of(result_);
    switch (findings_.verdict_of(result_)) {
      case verdict::failed: lines_.add(style::failure, {process, "ERROR: tenure: ", failures()}); break;
      case verdict::incomplete:
        lines_.add(style::warning, {process, "WARNING: tenure: nothing fails, but the check is incomplete"});
        break;
      case verdict::not_checked:
        lines_.add({process, "tenure: not checked, because tracking is off; build with TENURE_TRACK=1"});
        break;
      case verdict::clean:
        lines_.add({process, "tenure: ",
                    check == check_kind::growth       ? "nothing grows"
                    : check == check_kind::budget     ? "within the budget"
                    : check == check_kind::snapshot   ? "what is live"
                    : check == check_kind::difference ? "what has changed"
                    : check == check_kind::why_alive  ? "what keeps it alive"
                                                      : "no leaks"});
        break;
    }
  }

  void findings(text_sink* sink) {
    finding_text writer(lines_, sink, result_, options_,
                        ranks_repeats(kind_of(result_)) && has_worse_than_singles(findings_));
    std::uint64_t printed = 0, over_limit = 0, only_listed = 0;
    for (std::size_t at = 0; at < entries_.all.size(); ++at) {
      const text_entry& each = entries_.all[at];
      const packed_finding& shown = entries_.shown(each);
      if (shown.form->problem == problem::setup) continue;
      const show_level level = level_of(shown, result_);
      if (level > options_.show) {
        only_listed += level == show_level::listed;
      } else if (options_.max_findings != 0 && printed == options_.max_findings) {
        ++over_limit;
      } else {
        ++printed;
        lines_.blank();
        writer.write(findings_, entries_, each);
        const bool is_live = shown.form->problem == problem::leak || shown.form->problem == problem::growth;
        if (is_live && shown.fails == entries_.shown(entries_.all[0]).fails) largest_.offer(at, each.total);
        if (sink != nullptr) sink->take_if_long(lines_.text);
      }
    }
    if (over_limit + only_listed != 0) lines_.blank();
    if (over_limit != 0) {
      lines_.add({phrase::counted(over_limit, "more finding"), " left out by max_findings=", decimal(printed)});
    }
    if (only_listed != 0) {
      lines_.add({phrase::counted(only_listed, "finding"), only_listed == 1 ? " does" : " do",
                  " not fail; show=listed prints ", only_listed == 1 ? "it" : "them"});
    }
  }

  void set_up() {
    constexpr std::uint64_t most_sites = 10;
    std::uint64_t sites = 0;
    std::string_view heading = "Set-up, which levelled off and does not fail:";
    for (const text_entry& each : entries_.all) {
      if (entries_.shown(each).form->problem != problem::setup) continue;
      begin_section(heading);
      if (++sites > most_sites) continue;
      const finding found = entries_.open(each);
      lines_.add({"  ", phrase::what_is(found), ", from ", phrase::origin(found)});
    }
    if (sites > most_sites) lines_.add({"  and ", phrase::counted(sites - most_sites, "smaller site")});
  }

  /// The end of a long report is all that a terminal still shows.
  void largest() {
    constexpr std::uint64_t screen = 60;
    if (lines_.count <= screen || largest_.end() - largest_.begin() < 2) return;
    lines_.blank();
    lines_.add(style::strong, {"The largest, with what they hold:"});
    lines_.add({"  count      bytes what"});
    for (const largest_few::item& each : largest_) {
      const finding found = entries_.open(entries_.all[each.place]);
      lines_.add({column(found.size.count, 7), " ", column(each.size.bytes, 10), " ",
                  phrase::noun_of(found, found.size.count == 1), " from ", phrase::origin(found)});
    }
  }

  void libraries() {
    if (result_.libraries.size() < 2) return;
    lines_.blank();
    lines_.add(style::strong, {"Lost, by library:"});
    lines_.add({"  count      bytes module"});
    for (const library_total& each : result_.libraries) {
      const std::string_view module = options_.full_paths ? each.module : base_name(each.module);
      lines_.add({column(each.lost.count, 7), " ", column(each.lost.bytes, 10), " ",
                  module.empty() ? "<unknown module>" : module});
    }
  }

  void rules() {
    std::string_view heading = "Suppressions used:";
    for (const suppression_use& each : result_.suppressions) {
      if (is_nothing(each.matched) || !options_.print_suppressions) continue;
      if (begin_section(heading)) lines_.add({"  count      bytes rule"});
      lines_.add({column(each.matched.count, 7), " ", column(each.matched.bytes, 10), " ", each.rule, source(each)});
    }
    heading = "Suppressions not used:";
    for (const suppression_use& each : result_.suppressions) {
      if (!is_nothing(each.matched)) continue;
      begin_section(heading);
      lines_.add({"  ", each.rule, source(each)});
    }
  }

  /// Prints the heading and clears it. False if it has been printed.
  bool begin_section(std::string_view& heading) {
    if (heading.empty()) return false;
    lines_.blank();
    lines_.add(style::strong, {std::exchange(heading, {})});
    return true;
  }

  std::string source(const suppression_use& use) const {
    return use.source.empty() ? "" : join({" (", options_.full_paths ? use.source : base_name(use.source), ")"});
  }

  static std::string total(const amount& size) {
    return is_nothing(size) ? "0" : join({decimal(size.bytes), " in ", decimal(size.count)});
  }

  std::string leak_totals() const {
    std::string_view noun = "block";
    for (const packed_finding& each : findings_.all) {
      if (each.form->problem == problem::leak && each.form->state == leak_state::lost && each.size.bytes == 0)
        noun = "resource";
    }
    return join({"lost ", result_.lost.count == 0 ? "0" : phrase::bytes_in(result_.lost, noun), ", indirectly lost ",
                 total(result_.indirectly_lost), ", possibly lost ", total(result_.possibly_lost), ", still reachable ",
                 total(result_.reachable), ", suppressed ", total(result_.suppressed)});
  }

  static std::string mebibytes(std::uint64_t bytes) {
    return join({fraction(static_cast<double>(bytes) / (1 << 20), 1), " MiB"});
  }

  void summary() {
    const check_kind check = kind_of(result_);
    std::string line;
    if (check == check_kind::growth) {
      line = join({"the verdict rests on ", phrase::counted(result_.cycles, "cycle")});
    } else if (check == check_kind::fail_each) {
      line = join({"the verdict rests on ", phrase::counted(result_.cycles, "run")});
    } else if (check == check_kind::exit || check == check_kind::scope) {
      line = leak_totals();
    } else if (check == check_kind::budget || check == check_kind::snapshot || check == check_kind::difference) {
      amount sum;
      for (const packed_finding& each : findings_.all) {
        add_to(sum, each.size);
        add_to(sum, held_by(each));
      }
      if (!is_nothing(sum)) {
        line = join({phrase::bytes_in(sum, "resource"), " from ", phrase::counted(findings_.all.size(), "site")});
      }
      sum = result_.lost;
      add_to(sum, result_.indirectly_lost);
      if (check == check_kind::snapshot && !is_nothing(sum)) append(line, {", of which lost ", total(sum)});
    }
    if (line.empty()) return;
    if (check != check_kind::exit && check != check_kind::scope && result_.suppressed.count != 0) {
      append(line, {", suppressed ", phrase::bytes_in(result_.suppressed, "resource")});
    }
    if (result_.rss_after != 0) {
      append(line, {"; RSS, as context only, went from ", mebibytes(result_.rss_before), " to ",
                    mebibytes(result_.rss_after)});
    }
    lines_.blank();
    lines_.add(style::strong, {"SUMMARY: tenure: ", line});
  }

  const report& result_;
  finding_list& findings_;
  const entry_list entries_;
  const text_options& options_;
  text_lines lines_;
  largest_few largest_{5};  // Of the entries that were printed, and fail if any does.
};

inline std::string to_text(const report& result, const text_options& options = {}) {
  finding_list findings(result.findings);
  return report_text(result, findings, options).write();
}

TENURE_DETAIL_CLOSE
