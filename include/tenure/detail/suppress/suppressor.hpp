// Takes out of a report what suppression rules cover.
#pragma once

#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/report/words.hpp>
#include <tenure/detail/settings/settings.hpp>
#include <tenure/detail/suppress/rule_file.hpp>

TENURE_DETAIL_OPEN(detail)

constexpr unsigned suppression_file_limit_mib = 16;

TENURE_DETAIL_PER_MODULE inline lasting_list<input_file<rule_list>> suppression_files;

/// Moves one entry, without what it holds, from its total to `suppressed` and `use`.
inline void take_out(report& result, const packed_finding& found, amount& use) noexcept {
  add_to(use, found.size);
  add_to(result.suppressed, found.size);
  if (found.form->problem != problem::leak) return;
  const leak_state state = found.form->state;
  amount& total = state == leak_state::lost              ? result.lost
                  : state == leak_state::indirectly_lost ? result.indirectly_lost
                  : state == leak_state::possibly_lost   ? result.possibly_lost
                                                         : result.reachable;
  total = rise_from(found.size, total);
}

inline void take_out_with_held(report& result, const packed_finding& found, amount& use) noexcept {
  take_out(result, found, use);
  for (const packed_finding& each : found.held) take_out(result, each, use);
}

/// The rules in force for one report. Loading them adds an error to the report for each file that cannot be used.
class suppressor {
 public:
  suppressor(report& result, finding_list& findings, const settings& options, const char* extra_rules)
      : result_(result), findings_(findings) {
    for (std::string_view paths = options.suppressions; !paths.empty();) {
      std::string error;
      const rule_list* rules = load_input(suppression_files, join({take_until(paths, '\n')}), "suppression file",
                                          suppression_file_limit_mib, parse_suppressions, error);
      add(rules, error);
    }
    if (extra_rules != nullptr && *extra_rules != '\0') {
      const input_file<rule_list>& built_in = rules_in_program(extra_rules);
      add(built_in.error.empty() ? &built_in.content : nullptr, built_in.error);
    }
  }

  void apply(bool list_unused) {
    if (!tallies_.empty()) filter(findings_.all);
    for (const tally& each : tallies_) {
      if (each.used) result_.suppressions.push_back({each.rule->name, each.matched, each.rule->source});
    }
    for (const tally& each : tallies_) {
      if (!list_unused || load_relaxed(each.rule->ever_used)) continue;
      result_.suppressions.push_back({each.rule->name, {}, each.rule->source});
    }
  }

 private:
  struct tally {
    const suppression_rule* rule;
    amount matched;
    bool used;
  };

  static const input_file<rule_list>& rules_in_program(std::string_view text) {
    const std::uint64_t version = hash_of(text);
    for (const input_file<rule_list>* each = suppression_files.first(); each != nullptr; each = each->next) {
      if (each->version == version && each->path.empty()) return *each;
    }
    auto* file = new input_file<rule_list>;
    file->version = version;
    file->error = parse_suppressions(text, "__lsan_default_suppressions", file->content);
    return suppression_files.add(file);
  }

  void add(const rule_list* rules, const std::string& error) {
    if (rules == nullptr) {
      result_.errors.push_back(error);
    } else if (!findings_.all.empty() || kind_of(result_) == check_kind::exit) {
      for (const suppression_rule& rule : *rules) tallies_.push_back({&rule, {}, false});
    }
  }

  amount* first_match(const packed_finding& packed) {
    const finding found = findings_.open(packed);
    for (tally& each : tallies_) {
      if (!matches(*each.rule, found)) continue;
      each.used = true;
      store_relaxed(each.rule->ever_used, true);
      return &each.matched;
    }
    return nullptr;
  }

  void filter(std::vector<packed_finding>& findings) {
    remove_where(findings, [&](packed_finding& found) {
      amount* use = first_match(found);
      // Each member of a cycle holds all of it.
      for (const packed_finding& each : found.held) {
        if (use == nullptr && each.form->cycle && found.form->cycle) use = first_match(each);
      }
      if (use != nullptr) {
        take_out_with_held(result_, found, *use);
        return true;
      }
      filter(found.held);
      return false;
    });
  }

  report& result_;
  finding_list& findings_;
  std::vector<tally> tallies_;
};

TENURE_DETAIL_CLOSE
