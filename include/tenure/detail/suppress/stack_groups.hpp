// How many findings of a report the first lines of a Valgrind entry match. Each group of stacks is split only once, so
// asking for every finding takes about linear time.
#pragma once

#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/suppress/rule.hpp>

TENURE_DETAIL_OPEN(detail)

/// What one line of an entry asks of a frame. No line can ask for the last.
enum class frame_test : std::uint8_t { module, function, line, function_and_line };

/// A group is known by the hash of the tests that its members pass. What a finding holds counts as that finding.
class stack_groups {
 public:
  explicit stack_groups(const std::vector<finding>& findings) : findings_(findings) {
    for (std::uint64_t at = 0; at < findings.size(); ++at) {
      if (findings[at].problem == problem::crash) continue;
      for (std::uint64_t member = at << 32U; part_of(member) <= findings[at].held.size(); ++member) {
        for (const bool with_state : {false, true}) add(all_like(finding_of(member), with_state), member);
      }
    }
  }

  /// The group that an entry for `found` matches before its first frame.
  static std::uint64_t all_like(const finding& found, bool with_state) noexcept {
    return (is_about_keeping(found) ? 0U : 8U) + (with_state ? 1 + static_cast<unsigned>(found.state) : 0);
  }

  /// In findings.
  std::uint64_t size(std::uint64_t group) { return word(latest_[group], size_word); }

  /// Leaves in `group` those whose frame at `depth` is like `call`, a member's, and returns the test for that. It is
  /// the line only where one function has several.
  frame_test narrow(std::uint64_t& group, std::size_t depth, const frame& call, bool with_lines) {
    frame_test test = call.symbol.empty() ? frame_test::module : frame_test::function;
    if (size(group) == 1) return test;
    if (split_[group]++ == 0) split(group, depth);
    if (with_lines && call.line != 0 &&
        size(subgroup(group, call, frame_test::function_and_line)) < size(subgroup(group, call, test))) {
      test = frame_test::line;
    }
    group = subgroup(group, call, test);
    return test;
  }

 private:
  // A group is a list of links, each of three words. The first link ends every list.
  enum : std::uint8_t { member_word, previous_word, size_word, link_size };
  std::uint64_t word(std::uint64_t link, unsigned which) const noexcept {
    return links_[static_cast<std::size_t>(link) + which];
  }

  // A member is a finding's place, and below it 0 for the finding itself or the number of what it holds.
  static std::size_t owner_of(std::uint64_t member) noexcept { return static_cast<std::size_t>(member >> 32U); }
  static std::size_t part_of(std::uint64_t member) noexcept { return static_cast<std::uint32_t>(member); }
  const finding& finding_of(std::uint64_t member) const noexcept {
    const finding& owner = findings_[owner_of(member)];
    return part_of(member) == 0 ? owner : owner.held[part_of(member) - 1];
  }

  static std::uint64_t subgroup(std::uint64_t group, const frame& call, frame_test test) noexcept {
    text_hash hash;
    hash.add(group);
    hash.add(static_cast<std::uint64_t>(test));
    if (test == frame_test::module) hash.add(base_name(call.module));
    if (test == frame_test::function || test == frame_test::function_and_line) {
      // As in valgrind_frame, malloc stands for realloc too, and template arguments do not count.
      const std::string_view symbol = call.symbol;
      const bool is_realloc = is_intercepted_call(call) && starts_with(symbol, "realloc");
      hash.add(is_realloc ? "malloc" : symbol.substr(0, symbol.find('<')));
    }
    if (test == frame_test::line || test == frame_test::function_and_line) {
      hash.add(base_name(call.file));
      hash.add(call.line);
    }
    return hash.value();
  }

  /// The members of one finding come in a row.
  void add(std::uint64_t group, std::uint64_t member) {
    std::uint64_t& latest = latest_[group];
    const bool is_new = latest == 0 || owner_of(word(latest, member_word)) != owner_of(member);
    const std::uint64_t count = word(latest, size_word) + (is_new ? 1 : 0);
    for (const std::uint64_t each : {member, latest, count}) links_.push_back(each);
    latest = links_.size() - link_size;
  }

  void split(std::uint64_t group, std::size_t depth) {
    for (std::uint64_t link = latest_[group]; link != 0; link = word(link, previous_word)) {
      const std::uint64_t member = word(link, member_word);
      const call_stack& stack = finding_of(member).stack;
      if (depth >= stack.size()) continue;
      for (const frame_test test :
           {frame_test::module, frame_test::function, frame_test::line, frame_test::function_and_line}) {
        if (stack[depth].line != 0 || test < frame_test::line) add(subgroup(group, stack[depth], test), member);
      }
    }
  }

  const std::vector<finding>& findings_;
  std::vector<std::uint64_t> links_ = std::vector<std::uint64_t>(link_size);
  key_map latest_;  // For each group, where its last link is.
  key_map split_;
};

TENURE_DETAIL_CLOSE
