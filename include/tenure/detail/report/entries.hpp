// What a text report prints as one: the findings of one line of the user's, by whatever path it was reached.
#pragma once

#include <tenure/detail/report/text_phrases.hpp>

TENURE_DETAIL_OPEN(detail)

/// The same for resources of one kind that one call in the user's code made. Behind a wrapper, its caller counts.
inline std::uint64_t line_key(const finding& found) {
  text_hash hash;
  hash.add(static_cast<std::uint64_t>(found.resource));
  hash.add(found.name);
  hash.add(phrase::callee(found));
  for (std::size_t at = found.lead, end = std::min(site_depth(found), found.stack.size()); at < end; ++at)
    add_position(hash, found.stack[at]);
  return hash.value();
}

/// Adds all but what `part` holds.
inline void add_to(finding& sum, const finding& part) {
  add_to(sum.size, part.size);
  add_growth(sum, part);
  sum.cycle = sum.cycle || part.cycle;
  sum.repeats = sum.repeats || part.repeats;
  if (sum.type != part.type) sum.type.clear();
  if (sum.text.empty()) sum.text = part.text;
  if (is_new_detail(sum.detail, part.detail)) sum.detail = with_detail(sum.detail, part.detail);
}

/// Keeps the largest of the amounts that it is offered, in order.
class largest_few {
 public:
  struct item {
    std::size_t place;
    amount size;
  };

  explicit largest_few(std::size_t most) noexcept : most_(std::min(most, std::size(items_) - 1)) {}

  void offer(std::size_t place, const amount& size) noexcept {
    std::size_t at = size_++;
    for (; at > 0 && is_larger(size, items_[at - 1].size); --at) items_[at] = items_[at - 1];
    items_[at] = {place, size};
    if (size_ > most_) add_to(others, items_[--size_].size);
  }

  const item* begin() const noexcept { return items_; }
  const item* end() const noexcept { return items_ + size_; }

  amount others;  // The sum of the rest.

 private:
  item items_[16] = {};
  std::size_t most_, size_ = 0;
};

struct text_entry {
  std::size_t first, last;  // Places in the list of findings. The first is the path that is shown.
  std::uint64_t paths;
  amount total;  // With what it holds.
};

class entry_list {
 public:
  /// With `joins` false, each finding is an entry. Otherwise the first of a line's findings must be its largest.
  entry_list(finding_list& findings, const report& result, bool joins)
      : findings_(findings), next_(findings.all.size()) {
    key_map places;
    // Those with an explanation come first, so that the others can join them.
    for (const bool is_explained : {true, false}) {
      for (std::size_t at = 0; at < findings.all.size(); ++at) {
        const packed_finding& packed = findings.all[at];
        if (packed.form->explanation.empty() == is_explained) continue;
        const std::size_t place = joins && !only_lists(kind_of(result)) ? place_for(packed, places) : all.size();
        if (place == all.size()) all.push_back({at, at, 0, {}});
        text_entry& joined = all[place];
        next_[std::exchange(joined.last, at)] = at;
        ++joined.paths;
        add_to(joined.total, packed.size);
        add_to(joined.total, held_by(packed));
      }
    }
    sort(ranks_repeats(kind_of(result)));
  }

  std::vector<text_entry> all;

  const packed_finding& shown(const text_entry& each) const noexcept { return findings_.all[each.first]; }

  finding open(const text_entry& each) const {
    bool has_same_call = false;
    return open(each, has_same_call);
  }

  /// All its paths as one finding, with what they hold summed by line. Blocks that come from the same call as their
  /// holder are the last of those, if `has_same_call`.
  finding open(const text_entry& each, bool& has_same_call) const {
    finding sum = findings_.open(shown(each)), same_call;
    key_index lines;
    for (std::size_t at = each.first;; at = static_cast<std::size_t>(next_[at])) {
      const finding path = findings_.open(findings_.all[at]);
      if (at != each.first) add_to(sum, path);
      for (const packed_finding& packed : findings_.all[at].held) {
        const finding part = findings_.open(packed);
        if (path.problem != problem::growth && part.resource == resource_class::heap &&
            phrase::from_same_call(part, path)) {
          if (same_call.size.count == 0) same_call.type = part.type;
          add_to(same_call, part);
        } else if (const std::size_t place = lines.number(line_key(part)); place < sum.held.size()) {
          add_to(sum.held[place], part);
        } else {
          sum.held.push_back(part);
        }
      }
      if (at == each.last) break;
    }
    has_same_call = same_call.size.count != 0;
    if (has_same_call) sum.held.push_back(std::move(same_call));
    return sum;
  }

 private:
  std::size_t place_for(const packed_finding& packed, key_map& places) const {
    const problem kind = packed.form->problem;
    if (kind != problem::leak && kind != problem::growth && kind != problem::setup) return all.size();
    const finding found = findings_.open(packed);
    if (found.stack.empty()) return all.size();
    text_hash hash;
    for (const std::uint64_t part :
         {line_key(found), std::uint64_t{found.fails}, found.replay, static_cast<std::uint64_t>(found.problem),
          static_cast<std::uint64_t>(found.state)})
      hash.add(part);
    hash.add(found.reason);
    hash.add(found.rule);  // Each path may need its own.
    const std::uint64_t line = hash.value();
    for (const chain_link& sentence : found.explanation) hash.add(sentence.what);
    const std::uint64_t place = places.add(hash.value(), all.size());
    places.add(line, place);
    return static_cast<std::size_t>(place);
  }

  /// Keeps the report's order, unless sums have changed it.
  void sort(bool singles_last) {
    const bool has_sums = all.size() != findings_.all.size();
    const auto comes_first = [&](const text_entry& a, const text_entry& b) {
      if (!has_sums) return a.first < b.first;
      if (shown(a).fails != shown(b).fails) return shown(a).fails;
      if (singles_last && is_single(shown(a)) != is_single(shown(b))) return is_single(shown(b));
      return is_larger(a.total, b.total) || (!is_larger(b.total, a.total) && a.first < b.first);
    };
    std::sort(all.data(), all.data() + all.size(), comes_first);
  }

  finding_list& findings_;
  std::vector<std::uint64_t> next_;  // For each finding, the next path of its entry.
};

TENURE_DETAIL_CLOSE
